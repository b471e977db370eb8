// Of libiberty, only cp-demangle.o is linked, whose licence has an unlimited linking exception.
#include "native/demangle.h"

#define HAVE_DECL_BASENAME 1 // or libiberty.h declares it again, differently
#include <demangle.h>

static void append(const char *text, size_t size, void *out) {
    buffer_put(out, text, size);
}

bool demangle(struct buffer *out, const char *symbol) {
    size_t start = out->size;
    if (strncmp(symbol, "_Z", 2) == 0 && cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, out))
        return true;
    out->size = start;
    buffer_put(out, symbol, strcspn(symbol, "@")); // what follows is a symbol version
    return false;
}
