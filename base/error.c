#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int fail(struct error *error, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return code > 0 ? -code : -EIO;
}
