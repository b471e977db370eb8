// The chunk being written: what has not reached the file yet, and the keys of its constants.
#pragma once

#include "base/clock.h"
#include "jfr/encode.h"
#include "jfr/schema.h"

struct chunk {
    struct jfr_batch batch;
    // Keys go on counting from chunk to chunk and from file to file, since readers remember old ones.
    uint32_t last_keys[JFR_POOL_END];
    int64_t clock_origin; // CLOCK_MONOTONIC at tick 0
};

static inline uint32_t chunk_new_key(struct chunk *chunk, enum jfr_type pool) {
    return ++chunk->last_keys[pool];
}

// When memory runs out the batch is no good, and the commit says so.
static inline void chunk_require(struct chunk *chunk, bool succeeded) {
    chunk->batch.events.failed |= !succeeded;
}

// Pass the result to chunk_end_event.
static inline size_t chunk_begin_event(struct chunk *chunk, enum jfr_type type, int64_t monotonic_time) {
    size_t start = jfr_begin_record(&chunk->batch.events, type);
    jfr_put_long(&chunk->batch.events, monotonic_time - chunk->clock_origin);
    return start;
}

static inline void chunk_end_event(struct chunk *chunk, size_t start) {
    jfr_end_record(&chunk->batch.events, start);
}
