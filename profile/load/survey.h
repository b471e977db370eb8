// What must be known of a whole recording before its samples can be filtered: its times, and its spans.
#pragma once

#include "jfr/reader/chunk.h"

// Zero it, and set the first three members if spans are wanted.
struct survey {
    bool wants_spans;      // those of async-profiler's profiler.Span
    const char *tag;       // NULL for any
    int64_t shortest_span; // nanoseconds

    int64_t start, end; // nanoseconds since 1970
    struct buffer spans;
};

// Returns 0 or -ENOMEM.
int survey_add_chunk(struct survey *survey, const struct jfr_chunk *chunk);

// Call this after the last chunk.
void survey_finish(struct survey *survey);

bool survey_covers(const struct survey *survey, uint64_t thread_id, int64_t time);

void survey_free(struct survey *survey);
