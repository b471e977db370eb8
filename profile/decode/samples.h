// From one event to its samples.
#pragma once

#include "jfr/reader/repeats.h"
#include "profile/decode/decoder_state.h"

// How many equal events one stands for, and the sum of their sizes. Zeroed if it stands for itself.
struct repeated {
    uint64_t count, sum;
};

// How to read the events of one type in this chunk.
struct binding {
    void (*read)(struct decoder *decoder, struct binding *binding, const struct jfr_record *event);
    definition_reader *define;
    struct profile_source source;
    bool may_be_wall;     // async-profiler's ExecutionSample, which only its state tells from a CPU sample
    bool may_be_inflated; // jdk.ObjectAllocationSample: see first_samples.c
    bool is_mapping, is_followed; // the second for a HEAP_OBJECT_EVENT
    struct jfr_repeat_key repeat_key;
    struct repeated repeated;   // of the event being read
    uint64_t last_wait, copies; // a hash of the wait that was read last, and how often it has been repeated
    enum profile_frame_type leaf_type;
    unsigned recorder; // as in the facts
    uint8_t time, duration, thread, stack, state, amount, scale, leaf_class, address, at_once, stands_for,
        clock;
    struct context_fields context;
    struct reason_fields reason;
    uint8_t states[16]; // by key: enum state + 1
};

// False if events of the type are of no use.
bool bind_events(struct decoder *decoder, const struct jfr_type *type, struct binding *binding);

bool is_likely_to_repeat(const struct decoder *decoder, const struct jfr_type *type,
                         const struct binding *binding);
struct jfr_repeat_key repeat_key_of(const struct decoder *decoder, const struct binding *binding);

// Cuts a wait to the time range and the recording, and its weight in proportion. False if it is out of range.
bool clip_samples(const struct decoder *decoder, struct samples *samples);

// Sets the key's stack, thread, state, category, reason and peer. False if the filter rejects any of them.
// For a batch of samples, `time` is its middle. `evidence` may be NULL.
bool complete_key(struct decoder *decoder, struct row_key *key, resolved stack, resolved thread,
                  enum state state, const struct evidence *evidence, int64_t time);

// Gives the sink a wait with a complete key, unless it is outside the time or spans that were chosen.
void emit_wait(struct decoder *decoder, resolved thread, struct samples *samples);
