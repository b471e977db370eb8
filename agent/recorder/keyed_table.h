// A table whose keys are its numbers, counted on from where the pool's keys stood when the chunk began.
#pragma once

#include "agent/recorder/chunk.h"
#include "base/intern.h"

struct keyed_table {
    struct intern_table table;
    uint32_t first_key;
};

// The key of some bytes, and in `entry` where their constant goes if they are new, or else NULL.
uint32_t keyed_table_key(struct keyed_table *keyed, struct chunk *chunk, enum jfr_type_id pool,
                         const void *bytes, size_t size, struct buffer **entry);
