#include "profile/formats/formats.h"

#include <strings.h>

// A name or an extension may stand in several rows; the first is the usual one.
const struct format FORMATS[] = {
    {"collapsed", ".collapsed", write_collapsed, 0, FORMAT_DIFF},
    {"collapsed", ".folded", write_collapsed, 0, FORMAT_DIFF},
    {"collapsed", ".txt", write_collapsed, 0, FORMAT_DIFF},
    {"collapsed", ".csv", write_collapsed, 0, FORMAT_DIFF},
    {"jfr", ".jfr", NULL, 0, FORMAT_RECORDING | FORMAT_NO_SAMPLES | FORMAT_BINARY},
};

const size_t FORMAT_COUNT = COUNT_OF(FORMATS);

const struct format *format_named(const char *name) {
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (!strcasecmp(FORMATS[i].name, name)) return &FORMATS[i];
    return NULL;
}

const struct format *format_of_file(const char *path) {
    for (size_t i = 0, size = strlen(path); i < FORMAT_COUNT; i++) {
        size_t extension = strlen(FORMATS[i].extension);
        if (size >= extension && !strcasecmp(path + size - extension, FORMATS[i].extension))
            return &FORMATS[i];
    }
    return NULL;
}
