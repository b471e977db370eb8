// The interface between decoding and whatever uses the samples, such as the summing in profile/collect.
//
// The decoder calls a sink only for what has passed the filter. Samples arrive in no particular order. A sink
// that runs out of memory sets the profile's `out_of_memory`, which ends the chunk.
#pragma once

#include "jfr/reader/record.h"
#include "profile/model/event.h"

// `count` samples that agree in everything. The numbers in the key refer to the tables of the profile.
struct samples {
    struct row_key key;     // the decoder leaves `bucket` and `scale` at 0
    int64_t time, duration; // nanoseconds; the time counts from 1970, and is 0 for collapsed text
    uint64_t count, weight, interval;
    enum unit unit;
    uint8_t clock;                            // an enum sample_clock
    bool broken, stackless, folded, overfull; // see the counts of these names in `totals` and `facts`
    uint16_t widened;                         // how many other counts come from the same sample, on average
};

// amount * part / whole, for a part that is no more than the whole.
static inline uint64_t scaled_down(uint64_t amount, int64_t part, int64_t whole) {
    if (amount == (uint64_t)whole) return (uint64_t)part;
    return part == whole
               ? amount
               : MIN((uint64_t)((double)(amount & INT64_MAX) * (double)part / (double)whole), amount);
}

// One part of a wait, with the thread that caused it: the holder of the lock, or else the waker. The parts of
// a wait are given in order, and add up to it.
struct blocked {
    // The stack, thread and context of each. The waiter's stack may end in the class that it waited for. The
    // blocker's thread is 0 if it is unknown, and its stack is 0 if it was not sampled.
    struct row_key waiter, blocker;
    int64_t time, duration;
    uint64_t weight; // more than the duration if the wait was sampled
    bool is_lock;
};

enum request_event_kind {
    EVENT_OF_PROCESS, // a chunk begins; `id` differs for each process, and is 0 for the JDK's recorder
    EVENT_OF_REQUEST,
    EVENT_OF_TASK,
    EVENT_OF_SAMPLE,
    EVENT_OF_COUNTS,
    EVENT_OF_PAUSE,      // a safepoint; its reason tells whether the collector's
    EVENT_OF_STALL,      // the agent's sampler could not run
    EVENT_OF_THROTTLING, // a period in which the cgroup was throttled for `amount`
};

// What a recording says of requests. docs/recording-format.md explains the events.
struct request_event {
    enum request_event_kind kind;
    uint64_t id;
    int64_t time, duration; // a sample's duration is the time before it that it stands for
    struct row_key key;     // a sample with no stack and no reason repeats its thread's last
    uint32_t name;          // string; of a pause, its collection or operation
    // A request's time on its first thread, a sample's time in the run queue, or the longest of counts.
    int64_t amount;
    int64_t task_start, queue_time; // of a task, or of a sample in one
    const char *buckets;
    bool is_open, is_abandoned, is_uncounted; // the last if no counts include it
};

// A mapping goes by its id with this bit, in the place of an address.
#define MAPPING_ADDRESS (UINT64_C(1) << 63)

// In bytes. Both are 0 once all of it has been unmapped.
struct mapping_state {
    int64_t mapped;
    uint64_t resident;
};

enum heap_event_kind {
    HEAP_OBJECT_IS_LIVE,
    HEAP_OBJECT_IS_WEIGHED, // anew; at 0 it is no longer followed
    HEAP_OBJECT_IS_DEAD,
    HEAP_OBJECT_IS_HELD,    // by `path`, or by nothing if that is 0
    HEAP_IS_LISTED,         // every live object of the process has been given at this time
    HEAP_IS_SEARCHED,       // exhaustively
    HEAP_OBJECT_OF_THE_JDK, // its weight is the heap's size when it was allocated
};

// What a recording says of the sampled objects in the Java heap.
struct heap_event {
    enum heap_event_kind kind;
    uint32_t path;
    uint64_t process, id;
    int64_t allocated;
    struct samples samples; // all but the time and the weight only for a live object and the JDK's
};

struct sink {
    void *data; // the first argument of each callback

    // Unless this is set, the decoder may merge samples that differ only in their time, and give them any
    // time.
    bool needs_time;

    // These enclose the events of each chunk. Collapsed text gives samples outside any chunk.
    void (*begin_chunk)(void *data, const struct jfr_chunk *chunk);
    void (*end_chunk)(void *data, const struct jfr_chunk *chunk);

    void (*samples)(void *data, const struct samples *samples);

    // Optional. It gets every wait but those for work, after the chunk's samples. Of the filter, only the
    // time range applies.
    void (*blocked)(void *data, const struct blocked *blocked);

    // Optional. If set, native allocations come here instead of to `samples`. `allocation` is NULL for a
    // free.
    void (*native_memory)(void *data, uint64_t address, int64_t time, const struct samples *allocation);
    void (*mapping)(void *data, uint64_t address, int64_t time, struct mapping_state state); // set with it

    // Optional. If set, the live objects that Contrail follows come here instead of to `samples`.
    void (*heap)(void *data, const struct heap_event *event);

    // Optional. `event` has its time, stack, thread and context. Its type and payload are still in `record`.
    void (*user_event)(void *data, const struct user_event *event, const struct jfr_record *record);

    // Optional. Of the filter, nothing applies.
    void (*request)(void *data, const struct request_event *event);

    // Optional. They get events by their type, between the chunk's samples and `end_chunk`.
    const struct event_sink *events, *vitals;
};
