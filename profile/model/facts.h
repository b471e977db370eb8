// A recording's facts, in words.
#pragma once

#include "profile/model/profile.h"

// What categories cannot show when `java_only` is set.
extern const char JAVA_ONLY_NOTE[];

// Appends "a.jfr", "a.jfr and b.jfr" or "a.jfr, b.jfr and 5 more".
void profile_facts_put_sources(struct buffer *out, const struct profile *profile, unsigned side,
                               bool with_folders);

// Appends "JDK Flight Recorder, Datadog 1.10". It is empty for text.
void profile_facts_put_producers(struct buffer *out, const struct profile *profile, unsigned side);

// Appends a line for each thing that explains the figures without making them incomplete.
void profile_facts_put_notes(struct buffer *out, const struct profile *profile, unsigned side);

// Its two parts, for an output that may not show allocations. The second may be empty.
void profile_facts_put_general_notes(struct buffer *out, const struct profile *profile, unsigned side);
const char *profile_facts_allocation_note(const struct profile *profile, unsigned side);

// If the sides of a diff measured these kinds in unlike ways, appends how, as "unlike recorders: ...".
void profile_facts_put_unlike(struct buffer *out, const struct profile *profile, kind_set kinds,
                              enum unit unit);

// How many JFR events of a type the side has.
uint64_t profile_facts_event_count(const struct profile *profile, unsigned side, const char *type);

// Appends "jdk.ExecutionSample (1,012), jdk.CPULoad (100)", most frequent first, or "none".
void profile_facts_put_event_counts(struct buffer *out, const struct profile *profile, unsigned side);

// Appends the service's name: the one that was recorded, or else the main class or jar. May append nothing.
void profile_facts_put_service(struct buffer *out, const struct profile *profile, unsigned side);

// Appends "0.42% of the process's CPU time (12 ms)", or nothing if the process's time is 0.
void put_overhead_share(struct buffer *out, uint64_t agent_ns, uint64_t process_ns);

// Where the overhead budget has widened an interval, one sample is counted several times. The first gives the
// wall clock's counts for each sample, and the second how much more a kind's counts vary than single samples
// do.
double profile_facts_wall_widening(const struct profile_facts *facts);
double profile_facts_variance_factor(const struct profile_facts *facts, enum kind kind);
