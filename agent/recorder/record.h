// What a thread hands to the recorder: one event, unencoded.
#pragma once

#include "agent/hotspot/vm_threads.h"
#include "agent/tags.h"
#include "native/tasks.h"

enum record_kind {
    RECORD_SKIP, // to the start of the ring
    RECORD_CPU,  // the payload is a run of cpu_parts
    RECORD_USER, // the payload is the user's
    RECORD_SPAN, // the payload is a span_times, and then the tag, if any, with its NUL
};

struct span_times {
    int64_t start, end;
};

// A Java thread's name. It never changes: a renamed thread gets a new one, and the old one is retired.
struct thread_name {
    int64_t java_id; // 0 for a thread of the JVM's own
    uint32_t size;
    char text[];
};

// It is followed by its frames, leaf first, and then by its payload.
struct record {
    uint32_t size; // of all three, a multiple of 8
    uint8_t kind;
    bool truncated;
    uint16_t user_key;
    uint32_t frame_count, payload_size;
    int64_t time; // CLOCK_MONOTONIC
    int64_t context_id;
    struct span span;
    pid_t tid;
    const struct thread_name *name; // or NULL, and then `task_name` counts
    char task_name[VM_THREAD_NAME_SIZE];
};

// Samples that share the record's frames. It is followed by the kernel frames that go on top of them.
struct cpu_part {
    uint32_t samples, kernel_frame_count;
};

static inline uint64_t *record_frames(const struct record *record) {
    return (uint64_t *)(record + 1);
}

static inline uint8_t *record_payload(const struct record *record) {
    return (uint8_t *)(record_frames(record) + record->frame_count);
}
