// The checks of what threads wait for: locks, other machines, carriers and cores.
#include "profile/findings/inquiry.h"

#include "profile/model/facts.h"
#include "profile/view/blockers.h"

enum {
    MAX_BLOCKINGS = 16,
    MIN_BLOCKER_PERCENT = 15, // of the waits, for any blocker but the first
    MIN_QUEUE_PERCENT = 10,   // of the duration
    MIN_LOAD_READINGS = 3,
    MIN_FULL_LOAD_PERCENT = 50, // of the readings
    MIN_OWN_LOAD_PERCENT = 10,
};

static struct selection wall_time(const struct inquiry *inquiry, unsigned reasons) {
    return (struct selection){kind_in(inquiry, KIND_WALL, UNIT_NANOS), .reasons = reasons};
}

// Events and wall-clock samples measure the same waits, but events leave out short ones and those that never
// end. Samples win only where they show much more.
static struct selection fuller_of(struct inquiry *inquiry, struct selection events,
                                  struct selection samples) {
    uint64_t by_events = sum_of_rows(inquiry, events).weight;
    return sum_of_rows(inquiry, samples).weight > by_events + by_events / 4 ? samples : events;
}

static bool is_wall(struct selection selection) {
    return selection.kinds == KIND_BIT(KIND_WALL);
}

static void name_deadlocked(struct inquiry *inquiry, const struct deadlocked_thread *thread) {
    struct buffer *text = &inquiry->view.text;
    text->size = 0;
    put_deadlocked_thread(text, inquiry->profile, thread);
    if (thread->stack) {
        buffer_put_text(text, ", in ");
        put_short_frame_name(text, inquiry->profile, own_code_frame(&inquiry->own, thread->stack));
    }
    add_detail(inquiry, keep_scratch(inquiry));
}

enum outcome check_deadlocks(struct inquiry *inquiry) {
    const struct profile_facts *facts = inquiry->facts;
    struct finding *finding = inquiry->finding;
    size_t count;
    const struct deadlocked_thread *threads = profile_deadlocked_threads(inquiry->profile, &count);
    if (!count) {
        bool has_locks =
            facts->vitals.sees_deadlocks && (facts->watched | facts->present) & KIND_BIT(KIND_LOCK);
        // A thread dump from the start says little of what followed.
        return has_locks || facts->vitals.last_thread_dump > facts->end - facts->duration / 2 ? PASSES
                                                                                              : LACKS_EVENTS;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t since = MAX(threads[i].time, facts->start);
        if (since < facts->end) finding->cost_ns += facts->end - since;
        time_range_add(&finding->when, since, MAX(since, facts->end));
        if (i + 1 < MAX_DETAILS) name_deadlocked(inquiry, &threads[i]);
    }
    finding->is_fatal = true;
    finding->stack = threads->stack;
    finding->title =
        text_of(inquiry, "%s %s deadlocked, since %s or earlier", as_count(inquiry, count),
                count == 1 ? "thread is" : "threads are", as_offset(inquiry, finding->when.from));
    return RAISES;
}

// A place is a method, with its line if that is known.
static bool is_place_of(const struct finding *finding, const char *method) {
    const struct shares *places = &finding->evidence[EVIDENCE_PLACES];
    size_t size = strlen(method);
    for (size_t i = 0; size && i < places->count; i++)
        if (!strncmp(places->items[i].name, method, size) && strchr(":", places->items[i].name[size]))
            return true;
    return false;
}

// Blame covers every kind of wait, so this looks for the threads that blocked the finding's own methods.
static void add_blockers(struct inquiry *inquiry, const char *role) {
    const struct profile *profile = inquiry->profile;
    struct blocking list[MAX_BLOCKINGS];
    size_t count = rank_blockings(&inquiry->view, 0, list, MAX_BLOCKINGS), named = 0;
    struct buffer *text = &inquiry->view.text;
    text->size = 0;
    for (const struct blocking *blocking = list; blocking < list + count && named < MAX_SHARES; blocking++) {
        const char *waiter = profile_string(profile, blocking->waiter_method);
        if (!blocking->blocker || !is_place_of(inquiry->finding, waiter)) continue;
        if (named++ && !reaches(blocking->nanos, inquiry->finding->cost_ns, MIN_BLOCKER_PERCENT)) return;
        if (blocking->doing) {
            buffer_put_text(text, ", mostly in ");
            put_method_label(text, profile, blocking->doing);
        }
        const char *doing = keep_scratch(inquiry), *method = blocking->method
                                                                 ? profile_string(profile, blocking->method)
                                                                 : "code that was not sampled";
        add_detail(inquiry, text_of(inquiry, "For %s of that, the %s was %s, for %s%s",
                                    as_time(inquiry, MIN(blocking->nanos, inquiry->finding->cost_ns)), role,
                                    method, profile_string(profile, blocking->blocker), doing));
        inquiry->finding->flags = "--profile blame -o summary";
    }
}

// The class that a stack ends in, or NULL.
static const char *class_at_leaf(const struct profile *profile, uint32_t number) {
    struct stack stack = profile_stack(profile, number);
    const struct frame *leaf = stack.depth ? profile_frame(profile, stack.frames[stack.depth - 1]) : NULL;
    return leaf && frame_is_class(leaf->type) ? profile_string(profile, leaf->name) : NULL;
}

// Sets the finding's cost to the waits with this reason that pass. `waits` gets their best measure.
static enum outcome weigh_waits(struct inquiry *inquiry, kind_set kinds, enum profile_reason reason,
                                bool (*passes)(struct inquiry *inquiry, const struct row *row),
                                struct selection *waits) {
    struct selection samples = wall_time(inquiry, 1u << reason);
    samples.passes = passes;
    *waits = fuller_of(inquiry, (struct selection){kinds, samples.reasons, .passes = passes}, samples);
    inquiry->finding->cost_ns = sum_of_rows(inquiry, *waits).weight;
    if (is_notable(inquiry, inquiry->finding->cost_ns, inquiry->busy_ns)) return RAISES;
    return samples.kinds || (inquiry->facts->watched | inquiry->facts->present) & kinds ? PASSES
                                                                                        : LACKS_EVENTS;
}

enum outcome check_locks(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    const kind_set kinds = LOCK_KINDS | KIND_BIT(KIND_NATIVE_LOCK);
    struct selection waits;
    enum outcome outcome = weigh_waits(inquiry, kinds, REASON_LOCK, is_of_program, &waits);
    if (outcome != RAISES) return outcome;
    finding->title = text_of(inquiry, "Threads waited %s for locks", as_time(inquiry, finding->cost_ns));
    if (is_wall(waits)) finding->flags = "--wall --where reason=lock -o summary";
    add_evidence(inquiry, waits, "Waits in");
    add_blockers(inquiry, "holder");
    const char *lock = class_at_leaf(inquiry->profile, finding->stack);
    if (lock) add_detail(inquiry, text_of(inquiry, "The lock at the first place is a %s", lock));
    return RAISES;
}

// Other threads wait for their next job in the same way.
static bool is_of_request(struct inquiry *inquiry, const struct row *row) {
    return endpoint_of(inquiry->profile, row) ||
           wait_clues_of(&inquiry->clues, inquiry->profile, row->key.stack).serves;
}

enum outcome check_request_waits(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    const kind_set kinds = inquiry->facts->java_only ? KIND_BIT(KIND_PARK) | KIND_BIT(KIND_WAIT) : 0;
    struct selection waits;
    enum outcome outcome = weigh_waits(inquiry, kinds, REASON_WAIT, is_of_request, &waits);
    if (outcome != RAISES) return outcome;
    finding->title =
        text_of(inquiry, "Requests waited %s for other threads", as_time(inquiry, finding->cost_ns));
    if (!is_wall(waits)) finding->flags = "--profile park,wait --where reason=wait -o summary";
    add_evidence(inquiry, waits, "Waits in");
    add_blockers(inquiry, "cause");
    return RAISES;
}

// Standard input has no path.
static bool is_io_of_program(struct inquiry *inquiry, const struct row *row) {
    bool has_peers = row->key.kind != KIND_WALL || inquiry->facts->vitals.sees_causes;
    return is_of_program(inquiry, row) && (row->key.peer || !has_peers || row->key.reason == REASON_SOCKET);
}

enum outcome check_io(struct inquiry *inquiry) {
    static const char *const TYPES[] = {"jdk.SocketRead", "jdk.SocketWrite", "jdk.FileRead", "jdk.FileWrite",
                                        "jdk.FileForce"};
    struct finding *finding = inquiry->finding;
    struct selection samples = wall_time(inquiry, 1u << REASON_SOCKET | 1u << REASON_FILE);
    samples.passes = is_io_of_program;
    struct selection events = {0, samples.reasons, .passes = samples.passes};
    bool is_recorded = samples.kinds;
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        events.kinds |= kind_of_type(inquiry, TYPES[i], UNIT_NANOS);
        is_recorded |= was_recorded(inquiry, TYPES[i]);
    }
    struct selection waits = fuller_of(inquiry, events, samples), sockets = waits;
    struct sum sum = sum_of_rows(inquiry, waits);
    if (!is_notable(inquiry, sum.weight, inquiry->busy_ns)) return is_recorded ? PASSES : LACKS_EVENTS;
    sockets.reasons = 1u << REASON_SOCKET;
    uint64_t on_sockets = sum_of_rows(inquiry, sockets).weight, on_files = sum.weight - on_sockets;
    finding->cost_ns = sum.weight;
    finding->title =
        text_of(inquiry, "Threads waited %s for %s%s", as_time(inquiry, sum.weight),
                on_files && on_sockets ? "I/O, mostly on " : "", on_sockets > on_files ? "sockets" : "files");
    add_evidence(inquiry, waits, "Waits in");
    if (on_files && on_sockets)
        add_detail(inquiry, text_of(inquiry, "Sockets took %s, and files %s", as_time(inquiry, on_sockets),
                                    as_time(inquiry, on_files)));
    if (is_wall(waits)) return RAISES;
    add_detail(inquiry,
               text_of(inquiry, "The %s calls that were recorded took %s on average",
                       as_count(inquiry, sum.count), as_time(inquiry, sum.weight / MAX(sum.count, 1))));
    finding->flags =
        on_sockets > on_files ? "--event 'jdk.Socket*' -o summary" : "--event 'jdk.File*' -o summary";
    return RAISES;
}

enum outcome check_pinning(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    struct selection events = {.kinds = kind_of_type(inquiry, "jdk.VirtualThreadPinned", UNIT_NANOS)},
                     samples = {wall_time(inquiry, 0).kinds, .matches_rule = true},
                     waits = fuller_of(inquiry, events, samples);
    finding->cost_ns = sum_of_rows(inquiry, waits).weight;
    if (!is_notable(inquiry, finding->cost_ns, inquiry->busy_ns))
        return (samples.kinds && inquiry->facts->vitals.sees_causes) ||
                       was_recorded(inquiry, "jdk.VirtualThreadPinned")
                   ? PASSES
                   : LACKS_EVENTS;
    finding->title = text_of(inquiry, "Virtual threads waited %s while pinned to their carriers",
                             as_time(inquiry, finding->cost_ns));
    if (!is_wall(waits)) finding->flags = "--event jdk.VirtualThreadPinned -o traces=5";
    add_evidence(inquiry, waits, "Waits in");
    return RAISES;
}

enum outcome check_throttling(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    size_t count;
    const struct throttling *all = PAUSES_LIST(inquiry->facts->pauses.throttlings, struct throttling, &count);
    uint64_t periods = 0;
    for (size_t i = 0; i < count; i++) {
        finding->cost_ns += all[i].throttled;
        periods += all[i].throttled_periods;
        time_range_add(&finding->when, all[i].start, all[i].start + all[i].duration);
    }
    if (!is_notable(inquiry, finding->cost_ns, inquiry->duration))
        return inquiry->facts->vitals.sees_throttling ||
                       profile_facts_event_count(inquiry->profile, 0, "jdk.ContainerCPUThrottling") > 1
                   ? PASSES
                   : LACKS_EVENTS;
    finding->title = text_of(inquiry, "The cgroup's CPU limit held the program back for %s, in %s periods",
                             as_time(inquiry, finding->cost_ns), as_count(inquiry, periods));
    add_detail(inquiry, "The kernel adds this time up over the cores");
    add_evidence(inquiry, inquiry->cpu, "Uses CPU");
    return RAISES;
}

// The JDK's recorder does not see a thread wait for a core, so that has no measured cost.
static enum outcome check_load(struct inquiry *inquiry) {
    const struct vitals *vitals = &inquiry->facts->vitals;
    struct finding *finding = inquiry->finding;
    if (vitals->load_readings < MIN_LOAD_READINGS) return LACKS_EVENTS;
    if (!reaches(vitals->full_load_readings, vitals->load_readings, MIN_FULL_LOAD_PERCENT) ||
        vitals->own_load / vitals->full_load_readings < MIN_OWN_LOAD_PERCENT)
        return PASSES;
    finding->title = text_of(inquiry, "All of the machine's cores were busy for %s of the time",
                             as_percent(inquiry, vitals->full_load_readings, vitals->load_readings));
    finding->when = vitals->full_load;
    finding->flags = "-o events --event jdk.CPULoad";
    add_detail(inquiry, text_of(inquiry, "This JVM had %s of them meanwhile",
                                as_percent(inquiry, vitals->own_load, 100 * vitals->full_load_readings)));
    return RAISES;
}

enum outcome check_cores(struct inquiry *inquiry) {
    struct finding *finding = inquiry->finding;
    struct selection queued = wall_time(inquiry, 1u << REASON_RUN_QUEUE);
    if (!queued.kinds || !inquiry->facts->vitals.sees_causes) return check_load(inquiry);
    uint64_t nanos = sum_of_rows(inquiry, queued).weight,
             ready = nanos + sum_of_rows(inquiry, wall_time(inquiry, 1u << REASON_CPU)).weight;
    if (!is_notable(inquiry, nanos, ready) || !reaches(nanos, inquiry->duration, MIN_QUEUE_PERCENT))
        return PASSES;
    finding->cost_ns = nanos;
    finding->title =
        text_of(inquiry, "Threads waited %s for a core, %s of the time that they were ready to run",
                as_time(inquiry, nanos), as_percent(inquiry, nanos, ready));
    add_evidence(inquiry, queued, "Waits in");
    // Where a thread loses its core is chance.
    finding->evidence[EVIDENCE_PLACES].count = finding->stack = 0;
    return RAISES;
}
