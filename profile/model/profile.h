// Samples as data: everything that an output needs, gathered in one pass over the input.
//
// A profile is a table of rows. A row sums the samples that agree in kind, stack and each detail that the
// output asked to keep; a detail that is not kept is 0 in every row. So memory follows the distinct stacks,
// and not the length of the recording. Strings, frames, stacks, threads and contexts are numbered, and number
// 0 is always the empty one. All strings are valid UTF-8.
//
// Nothing here prints or exits. When memory runs out, `out_of_memory` is set, and the tables stay whole.
#pragma once

#include "base/id_map.h"
#include "base/intern.h"
#include "profile/model/blame.h"
#include "profile/model/frame.h"
#include "profile/model/kinds.h"
#include "profile/model/memory.h"
#include "profile/model/pauses.h"
#include "profile/model/reason.h"
#include "profile/model/requests.h"
#include "profile/model/vitals.h"

#include <assert.h>

struct rules;

// The details that a profile can keep.
enum {
    KEEP_THREADS = 1 << 0,
    KEEP_POOLS = 1 << 1,
    KEEP_STATES = 1 << 2,
    KEEP_CATEGORIES = 1 << 3,
    KEEP_LABELS = 1 << 4,
    KEEP_SPANS = 1 << 5,     // their names
    KEEP_TRACE_IDS = 1 << 6, // and span ids
    KEEP_LINES = 1 << 7,
    KEEP_TIME = 1 << 8,
    KEEP_USER_EVENTS = 1 << 9,
    KEEP_SNAPSHOT = 1 << 10,
    // Sets a budget for threads, labels, spans and user events, for programs that have new ones for every
    // request. Past it, samples still count, but under "[other]" or without the detail.
    KEEP_WITHIN_BUDGET = 1 << 11,
    KEEP_LIBRARIES = 1 << 12,
    KEEP_NATIVE_LEAKS = 1 << 16, // see memory_facts; it needs KIND_NATIVE_MEMORY to be loaded
    KEEP_HEAP_LEAKS = 1 << 17,   // likewise, with KIND_LIVE
    KEEP_LEAKS = KEEP_NATIVE_LEAKS | KEEP_HEAP_LEAKS,
    KEEP_REASONS = 1 << 20,
    KEEP_PEERS = 1 << 21,
    KEEP_REQUESTS = 1 << 24, // it needs threads and reasons, and lifts the budget for threads
    KEEP_VITALS = 1 << 28,
    KEEP_CONTEXTS = KEEP_LABELS | KEEP_SPANS | KEEP_TRACE_IDS,
};

enum state {
    STATE_RUNNING, // on a CPU
    STATE_RUNNABLE,
    STATE_SLEEPING,
    STATE_BLOCKED,
    STATE_WAITING,
    STATE_PARKED,
    STATE_SYSCALL,
    STATE_UNKNOWN,
    STATE_COUNT,
};

extern const char *const STATE_NAMES[STATE_COUNT];

enum producer {
    PRODUCER_JDK,
    PRODUCER_ASYNC_PROFILER,
    PRODUCER_CONTRAIL,
    PRODUCER_DATADOG,
    PRODUCER_UNKNOWN,
    PRODUCER_COUNT,
};

// A set of recorders has a bit for each producer, and these for the JDK's second samplers.
enum { RECORDER_JDK_CPU_TIME = 1 << PRODUCER_COUNT, RECORDER_JDK_THROTTLED = 2 << PRODUCER_COUNT };

// Frame numbers, root first.
struct stack {
    const uint32_t *frames;
    uint32_t depth;
};

struct profile_thread {
    uint32_t name, pool; // strings
    uint64_t id;         // the OS's; Java's for a virtual thread; 0 for threads that the budget has folded
};

struct label {
    uint32_t key, value; // strings
};

// What a thread was working for. It includes the labels of the whole process.
struct profile_context {
    uint64_t trace_hi, trace_lo, span_id;
    uint32_t span; // string: its name, or "unnamed"; 0 outside any span
    uint32_t label_count;
    struct label labels[]; // each key once
};

struct row_key {
    uint32_t stack, thread, context;
    uint32_t peer;     // string: the address or path that the thread waits for, or 0
    int32_t bucket;    // see profile_bucket
    uint16_t category; // see category_name in classify.h
    uint8_t kind;      // enum kind
    uint8_t state;     // enum state
    uint16_t scale;    // the row spans 2^scale buckets from `bucket`, which is a multiple of that
    uint8_t reason;    // enum profile_reason
    uint8_t side;      // 0; in a diff, 0 for before and 1 for after
    uint32_t run;      // of its side, from 0
};
static_assert(sizeof(struct row_key) == offsetof(struct row_key, run) + sizeof(uint32_t),
              "keys are compared as bytes, so they must have no padding");

struct row {
    struct row_key key;
    uint64_t count;  // 0 in the later rows of a wait that is spread over its time
    uint64_t weight; // in the unit of its side's totals for its kind
};

struct user_event {
    int64_t time;                          // nanoseconds since 1970
    uint64_t sequence;                     // its position in the file
    uint32_t type, stack, thread, context; // `type` is a string
    uint32_t payload_size;
    const char *payload; // any bytes
};

// What took a sample, where the recording says so.
enum sample_clock { SAMPLE_CLOCK_UNKNOWN, SAMPLE_CLOCK_PERF_EVENT, SAMPLE_CLOCK_TIMER, SAMPLE_CLOCK_COUNT };

// All the rows of one kind and side.
struct totals {
    enum unit unit;
    uint64_t count, weight;
    uint64_t interval; // in the unit; the latest if it varies; 0 if there is none
    bool interval_varies;
    uint64_t broken; // samples whose stack the profiler could not walk in full
    uint64_t by_clock[SAMPLE_CLOCK_COUNT];
    double widened; // the sum of the samples' `widened`, for each count
};

// CPU time, as Contrail's agent measured it. The process's includes the agent's.
struct profile_overhead {
    uint64_t agent_ns, process_ns;
    // Readings of the factor by which the budget has widened the wall clock's interval.
    double wall_readings, wall_factors, wall_rates; // their number, their sum, and that of their inverses
};

// What is known of a recording, or of all that were merged into one side. Strings are 0 when unknown.
struct profile_facts {
    uint32_t sources[3]; // the names of the first inputs
    uint64_t source_count;
    unsigned producers; // a bit for each
    uint32_t versions[PRODUCER_COUNT];
    uint32_t program;       // the main class or jar; its arguments only if they were asked for
    uint32_t jvm_arguments; // only if they were asked for
    bool mixes_processes;   // the program, the JVM and the pid are those of the first
    uint32_t jvm_name, jvm_version, service;
    uint32_t event;      // what KIND_EVENT counts, such as "cache-misses"
    uint32_t conditions; // what a sample had to meet to be loaded: "pool=http-*, state=sleeping"
    uint64_t pid;
    int64_t start, end; // nanoseconds since 1970; 0 for collapsed text
    int64_t duration;   // the time that was recorded, without gaps, and within --from and --to
    uint64_t chunks;
    struct profile_overhead overhead;

    kind_set present; // the kinds in the input, even those that were not loaded or were filtered out
    kind_set watched; // the kinds that were being recorded, so that no sample means that there was nothing
    kind_set covered_twice; // the kinds of which samples were left out, as another recorder has their time
    unsigned recorders[MAX_KINDS],
        watchers[MAX_KINDS];        // by kind: the recorders that have samples, and those that were enabled
    uint64_t thresholds[MAX_KINDS]; // the shortest wait that is sure to be recorded, plus 1; 0 if unknown
    struct totals totals[MAX_KINDS];
    bool java_only;                 // some samples come from the JDK's recorder, which sees no native frames
    bool mixes_events;              // `event` is only the last of several that were counted
    uint64_t dropped;               // samples that the profiler says it lost
    uint64_t stackless;             // samples whose stack is missing from the file
    uint64_t unreadable;            // events whose fields are damaged
    uint64_t relabelled;            // ids in `snapshot` that were given a new meaning
    uint64_t folded;                // samples that lost a detail to the budget
    uint64_t overfull;              // samples with more labels than the limit
    uint64_t weightless;            // events whose weight is missing or negative
    uint64_t rounded;               // events whose weight had a fraction
    uint64_t cut_events;            // that were printed without a value that is past a limit
    uint64_t user_events;           // all of them, even past the budget
    uint64_t repeated_chunks;       // that were left out, as another input has them too
    uint64_t skipped_inputs;        // of a merge, that held nothing to read
    uint64_t failed_chunks;         // that were cut short by a lack of memory
    struct id_map event_counts;     // by the string of the JFR event's name
    struct id_map enabled_events;   // likewise: 1 for a type that the JDK was recording
    struct id_map event_thresholds; // likewise, as in `thresholds`
    struct buffer periods;          // what `duration` is the sum of
    struct buffer runs;             // struct run; only in a diff
    struct pauses pauses;
    struct vitals vitals;
    struct memory_facts memory;
};

struct profile {
    bool out_of_memory;

    struct intern_table strings, frames, stacks, threads, contexts;

    unsigned side_count; // 2 for a diff
    struct profile_facts facts[2];
    unsigned keep;
    const struct rules *rules; // NULL for the built-in ones alone
    uint16_t run;              // the one that is being loaded

    struct kind_info type_kinds[MAX_KINDS - KIND_COUNT];
    unsigned type_kind_count;
    kind_set chosen_types; // the kinds of the event types that were asked for by name

    // The counts of collapsed text are its values times 10^decimals, so that they are whole.
    unsigned decimals;

    struct buffer user_events; // struct user_event, in order of time within each chunk
    struct arena payloads;
    struct requests requests;
    struct buffer deadlocks; // struct deadlocked_thread
    struct buffer snapshot;  // with KEEP_SNAPSHOT: the recording's labels as a LabelsSnapshot

    // The rest may be written by another thread than the tables at the top, so it stays far from them.
    struct row *rows;
    size_t row_count;

    // With KEEP_TIME, rows are split into time buckets. A bucket starts at 10 ms, and doubles when rows reach
    // their limit.
    int64_t time_origin, bucket_width;

    // When the rows reach their limit, buckets are merged, but not to fewer than `min_buckets`. If
    // that is 0 and is not enough, KEEP_WITHIN_BUDGET takes details from new rows. Both may be set after
    // profile_init.
    size_t row_limit, min_buckets;

    uint32_t *row_slots; // by hash: row number + 1 under the high bits of that hash
    size_t row_capacity;
    uint32_t last_stack_in_rows;
};

// False when memory runs out. Either way the profile must be freed.
bool profile_init(struct profile *profile, unsigned keep, const struct rules *rules);
void profile_free(struct profile *profile);
size_t profile_memory(const struct profile *profile);

// Reading.

static inline const char *profile_string(const struct profile *profile, uint32_t string) {
    return profile->strings.items[string].bytes;
}

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t frame) {
    return (const struct frame *)profile->frames.items[frame].bytes;
}

static inline struct stack profile_stack(const struct profile *profile, uint32_t stack) {
    const struct interned *item = &profile->stacks.items[stack];
    struct stack result = {(const uint32_t *)item->bytes, item->size / (uint32_t)sizeof(uint32_t)};
    return result;
}

static inline const struct profile_thread *profile_thread(const struct profile *profile, uint32_t thread) {
    return (const struct profile_thread *)profile->threads.items[thread].bytes;
}

static inline const struct profile_context *profile_context(const struct profile *profile, uint32_t context) {
    return (const struct profile_context *)profile->contexts.items[context].bytes;
}

static inline const struct user_event *profile_user_events(const struct profile *profile, size_t *count) {
    *count = profile->user_events.size / sizeof(struct user_event);
    return (const struct user_event *)profile->user_events.data;
}

static inline const struct deadlocked_thread *profile_deadlocked_threads(const struct profile *profile,
                                                                         size_t *count) {
    *count = profile->deadlocks.size / sizeof(struct deadlocked_thread);
    return (const struct deadlocked_thread *)profile->deadlocks.data;
}

// The bucket that holds a time.
static inline int64_t profile_bucket(const struct profile *profile, int64_t time) {
    int64_t elapsed = time - profile->time_origin;
    return elapsed / profile->bucket_width - (elapsed % profile->bucket_width < 0);
}

static inline const struct kind_info *profile_kind(const struct profile *profile, enum kind kind) {
    return kind < KIND_COUNT ? &KINDS[kind] : &profile->type_kinds[kind - KIND_COUNT];
}

// Appends the names of a set, as "cpu, wall". For built-in kinds, the profile may be NULL.
void kinds_put_names(struct buffer *out, const struct profile *profile, kind_set kinds);

// The kinds that have samples, on either side.
kind_set profile_kinds(const struct profile *profile);

// The kinds that a side has a figure for: those that it holds, and in a diff those that it was recording
// without any event while the other side has some. Any other kind was not recorded there, and is no saving.
kind_set profile_measured_kinds(const struct profile *profile, unsigned side);

// The kinds that every side has a figure for.
kind_set profile_shared_kinds(const struct profile *profile);

// The unit that these kinds share on every side. If they share none it is UNIT_SAMPLES: use the counts.
enum unit profile_unit(const struct profile *profile, kind_set kinds);

// Append a count or a weight with the profile's decimals: as "1234.5", and as unit_put_amount does.
void profile_put_number(struct buffer *out, const struct profile *profile, uint64_t amount);
void profile_put_amount(struct buffer *out, const struct profile *profile, enum unit unit, uint64_t amount);

// Appends a line for each thing that makes the side's figures incomplete, such as dropped samples.
void profile_put_losses(const struct profile *profile, unsigned side, struct buffer *out);

// The same, and a line for broken stacks, which still count and show as a frame.
void profile_put_warnings(const struct profile *profile, unsigned side, struct buffer *out);

// Building. Each function that gives a number gives 0 when memory runs out.

uint32_t profile_intern(struct profile *profile, struct intern_table *table, const void *bytes, size_t size);

static inline uint32_t profile_add_string(struct profile *profile, const char *text) {
    return profile_intern(profile, &profile->strings, text, strlen(text));
}

static inline uint32_t profile_add_frame(struct profile *profile, struct frame frame) {
    return profile_intern(profile, &profile->frames, &frame, sizeof frame);
}

// Takes the whole content of a buffer, and notices if that has failed.
uint32_t profile_intern_buffer(struct profile *profile, struct intern_table *table,
                               const struct buffer *bytes);

// Multiplies the counts of collapsed text by ten, which they must have room for.
void profile_add_decimal(struct profile *profile);

void profile_forget_user_events(struct profile *profile);

// Notes that the side's input covers this time.
void profile_add_period(struct profile *profile, unsigned side, int64_t start, int64_t end);
