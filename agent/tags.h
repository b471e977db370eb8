// What a thread's events are tagged with.
#pragma once

#include "base/macros.h"

#include <stdint.h>

struct span {
    uint64_t trace_hi, trace_lo, id;
    int64_t name;
};

// Only its own thread writes this, from C or through a direct ByteBuffer. The signal handler reads it on the
// same thread, between any two instructions, so a span is filled in out of sight and then shown by one store.
struct tag_slot {
    int64_t context_id;
    struct span spans[2];
    uint64_t shown; // index into `spans`
};

// The calling thread's slot, or NULL when memory runs out. It passes to another thread when this one ends.
struct tag_slot *current_tag_slot(void);

static inline struct span tag_slot_span(const struct tag_slot *slot) {
    return slot->spans[LOAD_ACQUIRE(slot->shown) & 1];
}

static inline void tag_slot_set_span(struct tag_slot *slot, struct span span) {
    uint64_t hidden = ~slot->shown & 1;
    slot->spans[hidden] = span;
    STORE_RELEASE(slot->shown, hidden);
}
