// Of libiberty, only cp-demangle.o and rust-demangle.o are linked, whose licences have an unlimited linking
// exception.
#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1 // or libiberty.h declares it again, differently
#include <demangle.h>
#include <safe-ctype.h>

// The classes of characters that rust-demangle.o asks about. libiberty's own table has no such exception.
const unsigned short _sch_istable[256] = {
    ['0' ... '9'] = _sch_isdigit, ['A' ... 'Z'] = _sch_isupper, ['a' ... 'z'] = _sch_islower};

static void append(const char *text, size_t size, void *out) {
    buffer_put(out, text, size);
}

bool demangle(struct buffer *out, const char *symbol) {
    size_t start = out->size;
    // Rust's older names are valid in C++ too, and are told by their hash.
    bool may_be_cpp = strncmp(symbol, "_Z", 2) == 0;
    if ((may_be_cpp || strncmp(symbol, "_R", 2) == 0) &&
        rust_demangle_callback(symbol, DMGL_NO_OPTS, append, out))
        return true;
    out->size = start;
    if (may_be_cpp && cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, out)) return true;
    out->size = start;
    buffer_put(out, symbol, strcspn(symbol, "@")); // what follows is a symbol version
    return false;
}
