#include "profile/model/facts.h"

#include "base/compare.h"
#include "profile/model/names.h"

#include <stdlib.h>

const char JAVA_ONLY_NOTE[] = "The JDK's recorder sees only Java frames. It cannot show gc, jit, vm, stubs, "
                              "or the VM's part of loading "
                              "classes, and does not tell C1 from C2, so both are [compiled]";

void profile_facts_put_sources(struct buffer *out, const struct profile *profile, unsigned side,
                               bool with_folders) {
    const struct profile_facts *facts = &profile->facts[side];
    size_t named =
        facts->source_count <= COUNT_OF(facts->sources) ? facts->source_count : COUNT_OF(facts->sources) - 1;
    for (size_t i = 0; i < named; i++) {
        const char *path = profile_string(profile, facts->sources[i]), *slash = strrchr(path, '/');
        if (i) buffer_put_text(out, i + 1 == facts->source_count ? " and " : ", ");
        buffer_put_text(out, slash && !with_folders ? slash + 1 : path);
    }
    if (named == facts->source_count) return;
    buffer_put_text(out, " and ");
    put_grouped(out, facts->source_count - named);
    buffer_put_text(out, " more");
}

// By their bits in a set of recorders.
static const char *const RECORDER_NAMES[] = {
    [PRODUCER_JDK] = "JDK Flight Recorder",
    [PRODUCER_ASYNC_PROFILER] = "async-profiler",
    [PRODUCER_CONTRAIL] = "Contrail",
    [PRODUCER_DATADOG] = "Datadog",
    [PRODUCER_UNKNOWN] = "an unknown recorder",
    "the JDK's CPU-time sampler",
    "the JDK's throttled sampler",
};

void profile_facts_put_producers(struct buffer *out, const struct profile *profile, unsigned side) {
    const struct profile_facts *facts = &profile->facts[side];
    for (unsigned left = facts->producers; left; left &= left - 1) {
        uint32_t version = facts->versions[__builtin_ctz(left)];
        buffer_printf(out, "%s%s%s%s", RECORDER_NAMES[__builtin_ctz(left)], version ? " " : "",
                      profile_string(profile, version), left & (left - 1) ? ", " : "");
    }
}

// The agent corrects most of the bias. JDK 8, whose JVM calls itself 25, has no such sampler.
const char *profile_facts_allocation_note(const struct profile *profile, unsigned side) {
    const struct profile_facts *facts = &profile->facts[side];
    long version = strtol(profile_string(profile, facts->jvm_version), NULL, 10);
    const struct heap_facts *heap = &facts->memory.heap;
    bool has_samples =
        (facts->recorders[KIND_ALLOC] & 1u << PRODUCER_CONTRAIL && facts->totals[KIND_ALLOC].count) ||
        (facts->producers & 1u << PRODUCER_CONTRAIL && heap->has_survivors && !heap->is_from_jdk);
    bool is_biased = has_samples && version >= 11 && version < 25;
    return is_biased
               ? "Before JDK 25, a thread that mixes small and large objects can have bytes at the wrong "
                 "one of its sites. That is usually under 3% of the thread's bytes, but can be much for a "
                 "small site"
               : "";
}

double profile_facts_wall_widening(const struct profile_facts *facts) {
    return facts->overhead.wall_readings ? facts->overhead.wall_readings / facts->overhead.wall_rates : 1;
}

// Most wall-clock counts are batches of threads that have not moved, which do not show the widening.
double profile_facts_variance_factor(const struct profile_facts *facts, enum kind kind) {
    if (kind == KIND_WALL && facts->overhead.wall_readings)
        return facts->overhead.wall_factors / facts->overhead.wall_readings;
    return 1 + facts->totals[kind].widened / (double)MAX(facts->totals[kind].count, 1);
}

// The counts of samples are scaled to the interval that was asked for, and so do not show this.
static void put_widened_wall(struct buffer *out, const struct profile_facts *facts) {
    enum { FEW_ROUNDS = 200 };
    const struct totals *wall = &facts->totals[KIND_WALL];
    if (!wall->count || wall->unit != UNIT_NANOS) return;
    double factor = profile_facts_wall_widening(facts);
    double interval = (double)wall->interval * factor;
    if (factor < 2 || (double)facts->duration >= FEW_ROUNDS * interval) return;
    buffer_put_text(out,
                    "The wall-clock figures are rough, since the overhead budget left each thread a sample "
                    "only every ");
    unit_put_amount(out, UNIT_NANOS, (uint64_t)MIN(interval, 0x1p62));
    buffer_put_text(out, ". Record for longer, or give wall an interval\n");
}

void profile_facts_put_general_notes(struct buffer *out, const struct profile *profile, unsigned side) {
    const struct profile_facts *facts = &profile->facts[side];
    put_widened_wall(out, facts);
    if (facts->covered_twice) {
        buffer_put_text(out, "Where two recorders cover the same time, only one counts, for: ");
        kinds_put_names(out, profile, facts->covered_twice);
        buffer_put_byte(out, '\n');
    }
    if (facts->repeated_chunks) {
        buffer_put_text(out, "Chunks that are in several inputs count once. Repeats: ");
        put_grouped(out, facts->repeated_chunks);
        buffer_put_byte(out, '\n');
    }
    if (facts->rounded)
        buffer_put_text(
            out, "The weights have fractions, so the sum for each stack is rounded to a whole number\n");
    if (facts->totals[MAX_KINDS - 1].count)
        buffer_put_text(out,
                        "There are more event types than a file has room for, so the profile other-events "
                        "counts the rest. --event gives any of them its own\n");
    if (facts->folded) {
        buffer_put_text(out,
                        "This view names only so many threads, labels and spans, and groups the rest, for ");
        unit_put_amount(out, UNIT_SAMPLES, facts->folded);
        buffer_put_text(out, ". The totals are whole, and jfrconv -o collapsed --group-by names them all\n");
    }
}

void profile_facts_put_notes(struct buffer *out, const struct profile *profile, unsigned side) {
    profile_facts_put_general_notes(out, profile, side);
    const char *note = profile_facts_allocation_note(profile, side);
    if (*note) buffer_printf(out, "%s\n", note);
}

static unsigned recorders_of(const struct profile_facts *facts, kind_set kinds) {
    unsigned recorders = 0, watchers = 0;
    for (; kinds; kinds &= kinds - 1) {
        recorders |= facts->recorders[first_kind(kinds)];
        watchers |= facts->watchers[first_kind(kinds)];
    }
    return recorders ? recorders : watchers;
}

static void put_recorders(struct buffer *out, unsigned recorders) {
    for (; recorders; recorders &= recorders - 1)
        buffer_printf(out, "%s%s", RECORDER_NAMES[__builtin_ctz(recorders)],
                      recorders & (recorders - 1) ? " and " : "");
}

static bool put_unlike_recorders(struct buffer *out, const struct profile *profile, kind_set kinds) {
    unsigned before = recorders_of(&profile->facts[0], kinds),
             after = recorders_of(&profile->facts[1], kinds);
    // A side with no samples does not show which of its producer's samplers was enabled.
    bool are_sampled = true;
    for (unsigned side = 0; side < 2; side++) are_sampled &= (profile->facts[side].present & kinds) != 0;
    if (!before || !after || before == after ||
        (!are_sampled && profile->facts[0].producers == profile->facts[1].producers))
        return false;
    buffer_put_text(out, "unlike recorders: ");
    put_recorders(out, before);
    buffer_put_text(out, " before, ");
    put_recorders(out, after);
    buffer_put_text(out, " after");
    return true;
}

static void put_unlike_amounts(struct buffer *out, const char *what, enum unit unit, uint64_t before,
                               uint64_t after) {
    buffer_printf(out, "unlike %s: ", what);
    unit_put_amount(out, unit, before);
    buffer_put_text(out, " before, ");
    unit_put_amount(out, unit, after);
    buffer_put_text(out, " after");
}

void profile_facts_put_unlike(struct buffer *out, const struct profile *profile, kind_set kinds,
                              enum unit unit) {
    if (profile->side_count < 2) return;
    const struct profile_facts *before = &profile->facts[0], *after = &profile->facts[1];
    const char *separator = put_unlike_recorders(out, profile, kinds) ? "; " : "";
    for (; kinds; kinds &= kinds - 1) {
        enum kind kind = first_kind(kinds);
        const struct totals *a = &before->totals[kind], *b = &after->totals[kind];
        if (before->thresholds[kind] && after->thresholds[kind] &&
            before->thresholds[kind] != after->thresholds[kind]) {
            buffer_put_text(out, separator);
            put_unlike_amounts(out, "thresholds", UNIT_NANOS, before->thresholds[kind] - 1,
                               after->thresholds[kind] - 1);
            return;
        }
        if (unit == UNIT_SAMPLES && a->interval && b->interval && a->interval != b->interval &&
            a->unit == b->unit) {
            buffer_put_text(out, separator);
            put_unlike_amounts(out, "intervals", a->unit, a->interval, b->interval);
            return;
        }
    }
}

uint64_t profile_facts_event_count(const struct profile *profile, unsigned side, const char *type) {
    return id_map_get(&profile->facts[side].event_counts, intern_find(&profile->strings, type, strlen(type)));
}

static int by_count(const void *left, const void *right) {
    const struct id_map_entry *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->key, b->key);
}

void profile_facts_put_event_counts(struct buffer *out, const struct profile *profile, unsigned side) {
    const struct id_map *counts = &profile->facts[side].event_counts;
    struct buffer copy = {0};
    buffer_put(&copy, counts->entries, counts->capacity * sizeof *counts->entries);
    struct id_map_entry *sorted = (struct id_map_entry *)copy.data;
    out->failed |= copy.failed;
    if (copy.size) qsort(sorted, counts->capacity, sizeof *sorted, by_count);
    for (size_t i = 0; copy.size && i < counts->count; i++) {
        const char *type = profile_string(profile, sorted[i].key);
        if (i) buffer_put_text(out, ", ");
        put_on_one_line(out, type, strlen(type));
        buffer_put_text(out, " (");
        put_grouped(out, sorted[i].value);
        buffer_put_byte(out, ')');
    }
    if (!counts->count) buffer_put_text(out, "none");
    buffer_free(&copy);
}

void profile_facts_put_service(struct buffer *out, const struct profile *profile, unsigned side) {
    const struct profile_facts *facts = &profile->facts[side];
    if (facts->service) {
        buffer_put_text(out, profile_string(profile, facts->service));
        return;
    }
    const char *program = profile_string(profile, facts->program), *end = program + strcspn(program, " ");
    const char *slash = memrchr(program, '/', end - program), *start = slash ? slash + 1 : program;
    if (end - start > 4 && !memcmp(end - 4, ".jar", 4)) end -= 4;
    buffer_put(out, start, end - start);
}

void put_overhead_share(struct buffer *out, uint64_t agent_ns, uint64_t process_ns) {
    if (!process_ns) return;
    put_percent(out, MIN(agent_ns, process_ns), process_ns, 2);
    buffer_put_text(out, "% of the process's CPU time (");
    unit_put_amount(out, UNIT_NANOS, agent_ns);
    buffer_put_byte(out, ')');
}
