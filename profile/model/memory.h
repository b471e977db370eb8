// Where the process's memory is, and what grows. Sizes are bytes, and times nanoseconds since 1970.
#pragma once

#include "base/buffer.h"
#include "base/memory_parts.h"

// After the parts that the agent records: the kernel's total less their sum. It can be negative.
enum { MEMORY_REMAINDER = MEMORY_PART_COUNT, MEMORY_SHARES };

extern const struct memory_part_names { const char *field, *name, *words; } MEMORY_PARTS[MEMORY_SHARES];

struct memory_reading {
    int64_t time, resident, threads;
    int64_t limit, group_use; // of the cgroup; 0 if it has no limit
    int64_t parts[MEMORY_SHARES];
};

// Something that keeps growing. Texts and the stack are numbers in the profile, and 0 if unknown.
struct leak {
    uint32_t class_name; // a Java class, or else the name of a part
    uint32_t stack;      // that allocates it
    uint32_t path;       // from a GC root, with a newline after each step
    enum memory_part part;
    int64_t bytes, per_second;
    int64_t samples, median_age, oldest_age; // of objects in the Java heap, and otherwise 0
};

// The bytes of a leak that one path holds.
struct holder {
    uint32_t path, stack; // the second is the leak's
    int64_t bytes;
};

// How far the leaks in the Java heap are known.
struct heap_facts {
    bool has_survivors;
    bool is_from_jdk;      // from jdk.OldObjectSample, which has no weights
    bool is_unconfirmed;   // garbage in the old generation may be among the objects
    int64_t unplaced_rate; // the heap's growth in a second, if none of the JDK's samples explains it
    struct leak oldest;    // then the site with the most old samples, if it has `samples`. It has no rate
    int64_t judged_until;  // what was allocated later has not been through a collection
    struct heap_search {
        int64_t time, pause, visited;
        bool is_cut_short;
    } last_search;
    int64_t searches, longest_pause;
    struct buffer holders;
};

// What one stack has mapped and not unmapped.
struct mapped_site {
    uint32_t stack;
    int64_t mapped, resident;
};

enum { MAX_MEMORY_READINGS = 1 << 18 }; // beyond it, every other one is left out

struct memory_facts {
    struct buffer readings; // in order of time
    uint64_t seen, stride;  // of the readings, for leaving some out
    // With KEEP_LEAKS, once the input has been read. Any collector may add to the leaks. They are in no
    // order.
    struct buffer leaks, mapped_sites;
    struct heap_facts heap;
};

static inline const struct memory_reading *memory_readings(const struct memory_facts *memory, size_t *count) {
    *count = memory->readings.size / sizeof(struct memory_reading);
    return (const struct memory_reading *)memory->readings.data;
}

static inline const struct leak *leaks_in(const struct buffer *list, size_t *count) {
    *count = list->size / sizeof(struct leak);
    return (const struct leak *)list->data;
}

static inline const struct mapped_site *mapped_sites_in(const struct buffer *list, size_t *count) {
    *count = list->size / sizeof(struct mapped_site);
    return (const struct mapped_site *)list->data;
}

// Bytes a second if the part keeps growing, or 0. Parts that are bounded, and the heap, which grows without a
// leak, give 0.
int64_t memory_part_growth(const struct memory_facts *memory, enum memory_part part);

// The part that has grown most from the first reading to the last. There must be a reading.
enum memory_part memory_most_grown(const struct memory_facts *memory);

void memory_facts_free(struct memory_facts *memory);
