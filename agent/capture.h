// What every source of events shares: the rings, the walker, and the making of a record. Signal-safe.
#pragma once

#include "agent/recorder/rings.h"
#include "agent/threads.h"

enum { LARGEST_PAYLOAD = 6144 };

struct capture {
    struct rings rings;
    struct stack_walker walker; // changes only while the rings are closed
    struct code_tables code_tables;
    struct wakeup scout;
    uint64_t samples, dropped, broken; // of this recording
};

extern struct capture capture;

// Takes a ring for the calling thread. `thread` may be NULL.
struct ring_slot capture_begin(struct thread *thread);

// Fills in a record's head with the calling thread's name and tags, and no frames.
// `signal` is NULL outside a handler.
void capture_describe(struct record *record, enum record_kind kind, struct thread *thread,
                      const ucontext_t *signal);

// Lengthens the kernel's name in a record, if more of it is known.
void capture_complete_name(struct record *record, const struct thread *thread);

// Adds the stack that a signal interrupted, or with NULL for `signal`, the one from `caller` on.
// Returns why it is broken, if it is.
enum reason capture_stack(struct record *record, struct thread *thread, const ucontext_t *signal,
                          struct cpu_frame caller);

// Publishes the record, if there is one, and lets go of the ring.
void capture_end(struct ring_slot slot, size_t payload_size);
