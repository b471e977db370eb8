// The checks of the collector, the heap and the JVM's pauses.
#include "profile/findings/inquiry.h"

#include "profile/classify/classify.h"

enum {
    LONG_GC_PAUSE_NS = 500 * NS_PER_MS, // one such pause is a finding by itself
    LONG_SAFEPOINT_NS = 200 * NS_PER_MS,
    MIN_GC_CORE_PERCENT = 10, // of one core, so that an idle program raises nothing
    HEAP_PHASES = 4,
    MIN_COLLECTIONS = 2 * HEAP_PHASES,
    MIN_GROWTH = 16 << 20,
    MIN_GROWTH_PERCENT = 10, // of the heap's size; and each phase's part of the growth
};

enum pause_sort { ANY_GC, EXPLICIT_GC, NOT_GC };

struct pause_sum {
    uint64_t count, nanos;
    struct pause longest;
    struct time_range when;
};

// Whether the program or a tool asked for the collection.
static bool is_explicit(const struct inquiry *inquiry, const struct pause *pause) {
    static const char *const CAUSES[] = {"System.gc()", "Heap Inspection Initiated GC",
                                         "Heap Dump Initiated GC", "Diagnostic Command",
                                         "JvmtiEnv ForceGarbageCollection"};
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++)
        if (!strcmp(profile_string(inquiry->profile, pause->cause), CAUSES[i])) return true;
    return false;
}

static struct pause_sum sum_of_pauses(const struct inquiry *inquiry, enum pause_sort sort) {
    struct pause_sum sum = {0};
    size_t count;
    const struct pause *pauses = PAUSES_LIST(inquiry->facts->pauses.list, struct pause, &count);
    for (size_t i = 0; i < count; i++) {
        const struct pause *pause = &pauses[i];
        if (pause->is_gc == (sort == NOT_GC) || (sort == EXPLICIT_GC && !is_explicit(inquiry, pause)))
            continue;
        sum.count++;
        sum.nanos += pause->duration;
        if (pause->duration > sum.longest.duration) sum.longest = *pause;
        time_range_add(&sum.when, pause->start, pause->start + pause->duration);
    }
    return sum;
}

static void describe_pauses(struct inquiry *inquiry, const struct pause_sum *sum, const char *noun) {
    struct finding *finding = inquiry->finding;
    finding->cost_ns = sum->nanos;
    finding->when = sum->when;
    finding->title =
        text_of(inquiry, "%s %s%s stopped the program for %s, %s of the time", as_count(inquiry, sum->count),
                noun, sum->count == 1 ? "" : "s", as_time(inquiry, sum->nanos),
                as_percent(inquiry, sum->nanos, inquiry->duration));
    const char *name = profile_string(inquiry->profile, sum->longest.name),
               *cause = profile_string(inquiry->profile, sum->longest.cause);
    add_detail(inquiry,
               text_of(inquiry, "The longest took %s, at %s%s%s%s%s", as_time(inquiry, sum->longest.duration),
                       as_offset(inquiry, sum->longest.start), *name ? ": " : "", name,
                       *cause ? ", caused by " : "", cause));
}

static bool has_gc_events(const struct inquiry *inquiry) {
    return inquiry->facts->vitals.sees_pauses || was_recorded(inquiry, "jdk.GCPhasePause") ||
           was_recorded(inquiry, "jdk.GarbageCollection");
}

static void add_allocation(struct inquiry *inquiry) {
    struct selection allocation = {.kinds = kind_in(inquiry, KIND_ALLOC, UNIT_BYTES)};
    if (!add_evidence(inquiry, allocation, "Allocates")) return;
    add_detail(inquiry, text_of(inquiry, "The program allocated %s",
                                as_bytes(inquiry, sum_of_rows(inquiry, allocation).weight)));
    inquiry->finding->flags = "--alloc -o summary";
}

static void add_fullness(struct inquiry *inquiry) {
    size_t count;
    const struct heap_after_gc *sizes =
        PAUSES_LIST(inquiry->facts->pauses.heap_sizes, struct heap_after_gc, &count);
    if (count && sizes[count - 1].committed)
        add_detail(inquiry, text_of(inquiry, "The last collection left %s in a heap of %s",
                                    as_bytes(inquiry, sizes[count - 1].used),
                                    as_bytes(inquiry, sizes[count - 1].committed)));
}

static void explain_collections(struct inquiry *inquiry) {
    add_fullness(inquiry);
    if (sum_of_pauses(inquiry, EXPLICIT_GC).nanos > sum_of_pauses(inquiry, ANY_GC).nanos / 2)
        inquiry->finding->advice =
            "Most of these collections were asked for, by System.gc() or by a tool. Stop that first.";
    else
        add_allocation(inquiry);
}

enum outcome check_gc_pauses(struct inquiry *inquiry) {
    struct pause_sum sum = sum_of_pauses(inquiry, ANY_GC);
    if (!is_notable(inquiry, sum.nanos, inquiry->duration) && sum.longest.duration < LONG_GC_PAUSE_NS)
        return has_gc_events(inquiry) ? PASSES : LACKS_EVENTS;
    describe_pauses(inquiry, &sum, "GC pause");
    explain_collections(inquiry);
    return RAISES;
}

enum outcome check_explicit_gc(struct inquiry *inquiry) {
    struct pause_sum sum = sum_of_pauses(inquiry, EXPLICIT_GC);
    if (!is_notable(inquiry, sum.nanos, inquiry->duration))
        return has_gc_events(inquiry) ? PASSES : LACKS_EVENTS;
    describe_pauses(inquiry, &sum, "explicit GC pause");
    struct selection calls = {.kinds = kind_of_type(inquiry, "jdk.SystemGC", UNIT_NANOS)},
                     samples = {kind_in(inquiry, KIND_WALL, UNIT_NANOS) | inquiry->cpu.kinds,
                                .matches_rule = true};
    if (!add_evidence(inquiry, calls, "Called in")) add_evidence(inquiry, samples, "Called in");
    return RAISES;
}

// The JDK's operations begin once the threads have stopped, while Contrail's include the wait for that.
enum outcome check_safepoints(struct inquiry *inquiry) {
    const struct vitals *vitals = &inquiry->facts->vitals;
    struct pause_sum sum = sum_of_pauses(inquiry, NOT_GC);
    if (is_notable(inquiry, sum.nanos, inquiry->duration) || sum.longest.duration >= LONG_SAFEPOINT_NS) {
        describe_pauses(inquiry, &sum, "VM operation");
        return RAISES;
    }
    if (!is_notable(inquiry, vitals->stopping, inquiry->duration) &&
        vitals->longest_stopping < LONG_SAFEPOINT_NS)
        return inquiry->facts->vitals.sees_pauses || was_recorded(inquiry, "jdk.ExecuteVMOperation")
                   ? PASSES
                   : LACKS_EVENTS;
    struct finding *finding = inquiry->finding;
    finding->cost_ns = vitals->stopping;
    finding->title =
        text_of(inquiry, "Bringing the threads to safepoints took %s, %s of the time",
                as_time(inquiry, vitals->stopping), as_percent(inquiry, vitals->stopping, inquiry->duration));
    add_detail(inquiry, text_of(inquiry, "The longest took %s", as_time(inquiry, vitals->longest_stopping)));
    finding->advice = "All threads wait for the slowest, which is in a long loop or copy, or has no core. "
                      "-XX:+SafepointTimeout names it.";
    finding->flags = "-o events --event jdk.SafepointBegin";
    return RAISES;
}

// The JDK samples only Java code, so the whole that its collector is set against is too small to be stated.
enum outcome check_gc_cpu(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    struct selection collector = inquiry->cpu;
    collector.categories = 1u << PROFILE_CATEGORY_GC;
    bool is_sampled = collector.kinds && !inquiry->facts->java_only;
    if (!is_sampled && !was_recorded(inquiry, "jdk.GCCPUTime")) return LACKS_EVENTS;
    uint64_t nanos = is_sampled ? sum_of_rows(inquiry, collector).weight : inquiry->facts->vitals.gc_cpu;
    if (!is_notable(inquiry, nanos, inquiry->cpu_ns + (is_sampled ? 0 : nanos)) ||
        !reaches(nanos, inquiry->duration, MIN_GC_CORE_PERCENT))
        return PASSES;
    finding->cost_ns = nanos;
    finding->title = text_of(inquiry, "The collector used %s of CPU time, %s of %s", as_time(inquiry, nanos),
                             as_percent(inquiry, nanos, is_sampled ? inquiry->cpu_ns : inquiry->duration),
                             is_sampled ? "the total" : "a core");
    if (!is_sampled) finding->flags = "-o events --event jdk.GCCPUTime";
    finding->when = sum_of_pauses(inquiry, ANY_GC).when;
    explain_collections(inquiry);
    return RAISES;
}

// `words` begin the sentence.
static void add_site(struct inquiry *inquiry, const char *words, const struct leak *site) {
    const struct profile *profile = inquiry->profile;
    struct finding *finding = inquiry->finding;
    inquiry->view.text.size = 0;
    if (site->stack) {
        buffer_put_text(&inquiry->view.text, " that are made in ");
        put_short_frame_name(&inquiry->view.text, profile, own_code_frame(&inquiry->own, site->stack));
    }
    const char *place = keep_scratch(inquiry),
               *holder = own_code_step(&inquiry->own, profile_string(profile, site->path));
    add_detail(inquiry,
               text_of(inquiry, "%s the %s%s%s%.*s", words, profile_string(profile, site->class_name), place,
                       *holder ? ", held by " : "", (int)strcspn(holder, "\n"), holder));
    finding->stack = site->stack;
    finding->flags = "-o memory";
    finding->advice =
        *holder ? "If it does not level off, it is a leak. Remove the objects from what holds them, or limit "
                  "its size."
        : inquiry->facts->memory.heap.is_from_jdk
            ? "If it does not level off, it is a leak. Record with path-to-gc-roots=true to see what holds "
              "them."
            : "If it does not level off, it is a leak. Record with live=paths to see what holds them.";
}

static void add_survivors(struct inquiry *inquiry) {
    const struct leak *oldest = &inquiry->facts->memory.heap.oldest;
    if (oldest->stack) {
        add_site(inquiry, "Most of the JDK's old samples are", oldest);
        return;
    }
    struct selection live = {.kinds = kind_in(inquiry, KIND_LIVE, UNIT_BYTES)},
                     old = {.kinds = kind_of_type(inquiry, "jdk.OldObjectSample", UNIT_EVENTS)};
    if (add_evidence(inquiry, live, "Made in"))
        inquiry->finding->flags = "--live -o summary";
    else if (add_evidence(inquiry, old, "Made in"))
        inquiry->finding->flags = "--event jdk.OldObjectSample -o summary";
    else
        return;
    inquiry->finding->advice =
        "If it does not level off, it is a leak. Find what keeps the objects that are made there.";
}

// Garbage that a young collection leaves behind makes the sizes a sawtooth, so only each phase's lowest
// counts. A heap that fills at the start and then stays level is no finding.
static enum outcome check_heap_sizes(struct inquiry *inquiry) {
    size_t count;
    const struct heap_after_gc *sizes =
        PAUSES_LIST(inquiry->facts->pauses.heap_sizes, struct heap_after_gc, &count);
    if (count < MIN_COLLECTIONS || inquiry->facts->mixes_processes) return LACKS_EVENTS;
    const struct heap_after_gc *lowest[HEAP_PHASES] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct heap_after_gc **low = &lowest[i * HEAP_PHASES / count];
        if (!*low || sizes[i].used < (*low)->used) *low = &sizes[i];
    }
    const struct heap_after_gc *first = lowest[0], *last = lowest[HEAP_PHASES - 1];
    int64_t growth = last->used - first->used;
    if (growth < MIN_GROWTH || last->time <= first->time ||
        !reaches(growth, first->used, inquiry->rule->percent) ||
        !reaches(growth, last->committed, MIN_GROWTH_PERCENT))
        return PASSES;
    for (size_t i = 1; i < HEAP_PHASES; i++)
        if (!reaches(MAX(lowest[i]->used - lowest[i - 1]->used, 0), growth, MIN_GROWTH_PERCENT))
            return PASSES;

    struct finding *finding = inquiry->finding;
    uint64_t nanos = (uint64_t)last->time - first->time;
    finding->cost_bytes = growth;
    finding->when = (struct time_range){first->time, last->time};
    finding->title = text_of(inquiry, "The heap after collections grew steadily by %s in %s, from %s to %s",
                             as_bytes(inquiry, growth), as_time(inquiry, nanos),
                             as_bytes(inquiry, first->used), as_bytes(inquiry, last->used));
    add_fullness(inquiry);
    add_survivors(inquiry);
    return RAISES;
}

// The sites that `-o memory` lists. They show a leak that is still small beside the heap's other contents.
static enum outcome check_leaks(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    size_t count;
    const struct leak *leaks = leaks_in(&inquiry->facts->memory.leaks, &count), *fastest = leaks;
    uint64_t bytes = 0, rate = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += leaks[i].bytes;
        rate += leaks[i].per_second;
        if (leaks[i].per_second > fastest->per_second) fastest = &leaks[i];
    }
    if (!count || bytes < MIN_GROWTH || inquiry->facts->memory.heap.is_unconfirmed) return PASSES;
    finding->cost_bytes = bytes;
    finding->title = text_of(inquiry, "Objects pile up in the heap by %s a second, and by %s while profiled",
                             as_bytes(inquiry, rate), as_bytes(inquiry, bytes));
    add_site(inquiry, "The fastest are", fastest);
    return RAISES;
}

enum outcome check_heap_growth(struct inquiry *inquiry) {
    if (check_leaks(inquiry) == RAISES) return RAISES;
    return check_heap_sizes(inquiry);
}
