// What an input may ask of a reader, so that time and memory follow its size. docs/jfrconv.md lists these.
#pragma once

#include <stdint.h>

enum {
    MOST_GROWTH = 1000,
    FREE_GROWTH = 64 << 20,

    MOST_LAYERS = 4, // of compression
    LARGEST_ZSTD_WINDOW_BITS = 29,
    MOST_ZIP_ENTRIES = 50000,

    MOST_DAMAGED_CHUNKS = 10000,
    MOST_METADATA_LOANS = 16, // to chunks in a row that have lost their own
    LARGEST_METADATA = 16 << 20,
    DEEPEST_ELEMENT = 16, // of metadata
    DEEPEST_VALUE = 8,    // structs within structs, and references to references
    MOST_LABELS = 256,    // of one sample
    MOST_LABEL_BYTES = 1 << 20,

    LONGEST_LINE = 16 << 20,       // of collapsed text
    LARGEST_SIDE_FILE = 256 << 20, // rules and labels
    MOST_RULES = 10000,
};

// What so many bytes of a file may come to: by unpacking, and again by references to constants.
static inline uint64_t growth_allowed(uint64_t file_bytes) {
    return file_bytes > FREE_GROWTH / MOST_GROWTH ? file_bytes * MOST_GROWTH : (uint64_t)FREE_GROWTH;
}
