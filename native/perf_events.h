// Perf events by the names that async-profiler gives them.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <linux/perf_event.h>
#include <stdint.h>

struct perf_event_kind {
    struct perf_event_attr attributes; // with a period that suits the event
    char probe[512];                   // which the attributes may point to
};

// The address of a function or a variable of this process, or 0.
typedef uintptr_t symbol_finder(const char *name);

// Returns 0 or a negative errno. The kind must stay where it is.
int perf_event_named(struct perf_event_kind *kind, const char *name, symbol_finder *find,
                     struct error *error);

// Fires whenever the thread reaches an address.
struct perf_event_attr perf_event_at(uintptr_t address);

// Whether the kernel counts it within system calls, where a plain signal would cut a wait short.
bool perf_event_is_in_kernel(const struct perf_event_attr *attributes);

// Appends a line for each name that this process can open, and for the forms of the others.
void perf_events_list(struct buffer *out);

// Opens an event that only counts, on the calling thread. A descriptor, or a negative errno.
int perf_event_count(struct perf_event_attr attributes);
