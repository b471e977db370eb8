// Turns a frame word into JFR stack frames, and adds the methods, classes and symbols that are new to the
// chunk.
#pragma once

#include "agent/recorder/chunk.h"
#include "agent/stack_walk.h"
#include "base/id_map.h"
#include "base/intern.h"

// A table whose keys are its numbers, counted on from where the pool's keys stood when the chunk began.
struct keyed_table {
    struct intern_table table;
    uint32_t first_key;
};

// The key of some bytes, and in `entry` where their constant goes if they are new, or else NULL.
uint32_t keyed_table_key(struct keyed_table *keyed, struct chunk *chunk, enum jfr_type pool,
                         const void *bytes, size_t size, struct buffer **entry);

struct frame_names {
    const struct stack_walker *walker;
    struct keyed_table symbols, classes;
    // Keys by the hash of a method's names. A method keeps its key from chunk to chunk, so that keys stay
    // short.
    struct id_map methods, lasting_methods;
    struct buffer text, valid_text;
};

// Appends the frames, innermost first, and returns how many there are.
unsigned frame_names_put(struct frame_names *names, struct chunk *chunk, uint64_t frame, struct buffer *out);

// The key of a class. The chunk has had a frame before.
uint32_t frame_names_class(struct frame_names *names, struct chunk *chunk, const char *name);

size_t frame_names_memory(const struct frame_names *names);

// At the end of a chunk.
void frame_names_clear(struct frame_names *names);
