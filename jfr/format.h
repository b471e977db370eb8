// The facts of the JFR format that the writer and the reader share.
#pragma once

// A chunk's header is big-endian. Its offsets count from the chunk's start.
enum {
    JFR_HEADER_MAJOR = 4,
    JFR_HEADER_MINOR = 6,
    JFR_HEADER_CHUNK_SIZE = 8,
    JFR_HEADER_LAST_CHECKPOINT = 16,
    JFR_HEADER_METADATA = 24,
    JFR_HEADER_START_NANOS = 32,
    JFR_HEADER_DURATION = 40,
    JFR_HEADER_START_TICKS = 48,
    JFR_HEADER_TICKS_PER_SECOND = 56,
    JFR_HEADER_GENERATION = 64,
    JFR_HEADER_FLAGS = 67,
    JFR_HEADER_SIZE = 68,
};

#define JFR_MAGIC "FLR" // and its NUL

enum { JFR_FLAG_VARINTS = 1 };

// The only type ids that are the same in every file.
enum { JFR_METADATA = 0, JFR_CHECKPOINT = 1 };

enum jfr_string_tag {
    JFR_STRING_NULL,
    JFR_STRING_EMPTY,
    JFR_STRING_POOLED,
    JFR_STRING_UTF8,
    JFR_STRING_UTF16,
    JFR_STRING_LATIN1,
};
