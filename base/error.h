// The text of a failure, for a user: what failed, why, and what to do about it.
#pragma once

#include "base/macros.h"

struct error {
    char text[1024];
};

// Sets the text and returns -code, so that a caller can write `return fail(error, EINVAL, ...)`.
int fail(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);
