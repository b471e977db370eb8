// One conversion: inputs in, one output out.
#pragma once

#include "options.h"
#include "profile/formats/formats.h"

struct conversion {
    const struct options *options;
    const struct format *format;
    const char *const *inputs;
    size_t input_count;
    const char *output;
};

// Prints warnings as it goes. Returns 0 or a negative errno.
int convert(const struct conversion *conversion, struct error *error);
