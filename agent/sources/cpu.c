#include "agent/sources/cpu.h"

#include "base/hash.h"
#include "native/cpu_timer.h"
#include "native/signal_hook.h"

#include <errno.h>
#include <sys/time.h>

// Shorter first periods would keep the thread in the kernel's timer code until its handler has run.
enum { SHORTEST_FIRST_PERIOD = 20 * NS_PER_US };

// Under the thread registry's mutex while the source runs.
static struct {
    int signal;
    uint64_t random, fallbacks;
    bool told_of_failure;
} control;

int cpu_probe_perf(void) {
    struct perf_clock clock = {0};
    int result = perf_clock_open(&clock, current_tid(), NS_PER_SECOND, SIGPROF);
    perf_clock_close(&clock);
    return result;
}

static const char *perf_advice(int code) {
    switch (code) {
    case EMFILE:
    case ENFILE: return "file descriptors are short; raise ulimit -n";
    case ENOMEM: return "locked memory is short; raise ulimit -l or kernel.perf_event_mlock_kb";
    case EACCES: return "they are not permitted; set kernel.perf_event_paranoid=1 or grant CAP_PERFMON";
    case EPERM: return "they are not permitted; allow perf_event_open in the container's seccomp profile";
    default: return "this kernel or sandbox does not offer them";
    }
}

enum cpu_engine cpu_choose_engine(const struct options *options) {
    int result = options->engine == ENGINE_PERF ? cpu_probe_perf() : 0;
    if (!result) return options->engine;
    static bool told;
    log_message(told ? LOG_DEBUG : LOG_WARN,
                "Using CPU timers in place of perf events, so there are no kernel stacks: %s",
                perf_advice(-result));
    told = true;
    return ENGINE_CTIMER;
}

const char *cpu_engine_name(enum cpu_engine engine) {
    static const char *const names[] = {"none", "perf_events", "ctimer", "itimer"};
    return names[engine];
}

static int64_t random_below(int64_t limit) {
    control.random += 0x9e3779b97f4a7c15;
    return (int64_t)(hash_word(0, hash_word(0, control.random)) % (uint64_t)limit);
}

// CPU time that no signal saw has no stack, and no context that could be trusted.
static void record_unsampled(struct thread *thread, int64_t samples, enum reason reason) {
    if (samples <= 0) return;
    FETCH_ADD(capture.samples, samples);
    struct ring_slot slot = capture_begin(NULL);
    if (!slot.record) FETCH_ADD(capture.dropped, samples);
    if (!slot.ring) return;
    struct record *record = slot.record;
    if (record) {
        *record = (struct record){.kind = RECORD_CPU,
                                  .frame_count = 1,
                                  .time = monotonic_ns(),
                                  .tid = thread->tid,
                                  .name = thread->name};
        if (!record->name) task_name(thread->tid, record->task_name);
        capture_complete_name(record, thread);
        record_frames(record)[0] = make_frame(FRAME_REASON, reason);
        *(struct cpu_part *)record_payload(record) = (struct cpu_part){(uint32_t)MIN(samples, UINT32_MAX), 0};
    }
    capture_end(slot, sizeof(struct cpu_part));
}

static void start_timer(struct thread *thread, int64_t first_period) {
    struct cpu_sampler *sampler = &thread->cpu;
    sampler->timer =
        cpu_timer_start(thread->tid, first_period, cpu_source.interval, control.signal, &cpu_source);
    sampler->kind = sampler->timer >= 0 ? SAMPLER_TIMER : SAMPLER_NONE_LEFT;
    if (sampler->timer >= 0 || control.told_of_failure || !task_exists(thread->tid)) return;
    control.told_of_failure = true;
    log_message(LOG_WARN,
                "Some threads cannot have a CPU timer (%s), so their time has no stacks; raise ulimit -i",
                strerror(-sampler->timer));
}

static void arm(struct thread *thread, bool is_new) {
    struct cpu_sampler *sampler = &thread->cpu;
    int64_t interval = cpu_source.interval, first_period = 1 + random_below(interval);
    int result = -ENOTSUP;
    if (cpu_source.engine == ENGINE_PERF) {
        result = perf_clock_open(&sampler->perf, thread->tid, MAX(first_period, SHORTEST_FIRST_PERIOD),
                                 control.signal);
        if (result && task_exists(thread->tid) && !control.fallbacks++)
            log_message(LOG_WARN,
                        "Some threads use CPU timers in place of perf events, and have no kernel stacks: %s",
                        perf_advice(-result));
    }
    int64_t used = clock_ns(thread_cpu_clock(thread->tid));
    sampler->missed_at_start = is_new ? (used + random_below(interval)) / interval : 0;
    sampler->origin = used + first_period - interval;
    sampler->counted = sampler->signals = 0;
    if (result) {
        start_timer(thread, first_period);
    } else {
        sampler->kind = SAMPLER_PERF;
        perf_clock_start(&sampler->perf);
    }
}

// A new thread has its parent's name at first, so this waits until it has had time to take its own.
static void record_missed_start(struct thread *thread) {
    record_unsampled(thread, thread->cpu.missed_at_start, UNSAMPLED_THREAD_START);
    thread->cpu.missed_at_start = 0;
}

static void disarm(struct thread *thread, enum reason reason) {
    struct cpu_sampler *sampler = &thread->cpu;
    if (sampler->kind == SAMPLER_OFF) return;
    record_missed_start(thread);
    int64_t used = reason ? clock_ns(thread_cpu_clock(thread->tid)) : -1;
    if (sampler->kind == SAMPLER_TIMER) cpu_timer_delete(sampler->timer);
    perf_clock_close(&sampler->perf);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    // A timer is up to a tick behind. A perf event is not, unless the thread blocks the signal, and its clock
    // differs from the thread's by enough to owe one sample by chance.
    int64_t owed = cpu_samples_owed(sampler, used);
    if (sampler->kind != SAMPLER_PERF || owed > 1) record_unsampled(thread, owed, reason);
    sampler->kind = SAMPLER_OFF;
}

static void on_thread(struct thread *thread, enum thread_event event) {
    if (cpu_source.engine == ENGINE_ITIMER) return;
    switch (event) {
    case THREAD_EXISTS: arm(thread, false); break;
    case THREAD_STARTED: arm(thread, true); break;
    case THREAD_ENDING: disarm(thread, UNSAMPLED_THREAD_END); break;
    case THREAD_VANISHED: disarm(thread, NO_REASON); break;
    case THREAD_UNWATCHED: disarm(thread, UNSAMPLED_RECORDING_END); break;
    }
}

static void set_itimer(int64_t interval) {
    struct timeval period = {interval / NS_PER_SECOND, interval % NS_PER_SECOND / NS_PER_US};
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

int cpu_start(const struct options *options, enum cpu_engine engine, struct error *error) {
    struct itimerval running;
    if (engine == ENGINE_ITIMER && getitimer(ITIMER_PROF, &running) == 0 && timerisset(&running.it_interval))
        return fail(error, EBUSY,
                    "The program uses the process's only interval timer. Use event=cpu or event=ctimer");
    int result = signal_hook_install((int)options->signal, cpu_claim_signal, SIGNAL_IS_SAMPLE);
    if (result)
        return fail(error, -result,
                    "Could not handle signal %d: %s. Choose another with signal=", (int)options->signal,
                    strerror(-result));

    control.signal = (int)options->signal;
    control.random = (uint64_t)monotonic_ns();
    control.fallbacks = 0;
    cpu_source.interval = options->interval;
    cpu_source.process_origin = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    cpu_source.process_counted = 0;
    STORE_RELAXED(cpu_source.engine, engine);
    STORE_ORDERED(cpu_source.active, true);
    threads_watch(on_thread);
    if (engine == ENGINE_ITIMER) set_itimer(options->interval);
    return 0;
}

void cpu_stop(void) {
    if (cpu_source.engine == ENGINE_ITIMER) set_itimer(0);
    // A thread that was found late still has its time counted.
    threads_scan(true);
    STORE_ORDERED(cpu_source.active, false);
    rings_wait_for_writers(&capture.rings);
    threads_unwatch();
    STORE_RELAXED(cpu_source.engine, ENGINE_NONE);
}

static void maintain(struct thread *thread, void *argument UNUSED) {
    record_missed_start(thread);
    // A thread that blocks the signal cannot end its short first period itself.
    struct perf_clock *perf = &thread->cpu.perf;
    if (thread->cpu.kind == SAMPLER_PERF && LOAD_RELAXED(perf->holds_fd) && perf_clock_backlog(perf))
        perf_clock_settle(perf, cpu_source.interval);
}

void cpu_maintain(void) {
    if (!LOAD_ACQUIRE(cpu_source.active)) return;
    signal_hook_install(control.signal, cpu_claim_signal, SIGNAL_IS_SAMPLE);
    threads_for_each(maintain, NULL);
}

uint64_t cpu_fallback_count(void) {
    return LOAD_RELAXED(control.fallbacks);
}

static void pause_thread(struct thread *thread, void *argument UNUSED) {
    disarm(thread, NO_REASON);
}

static void resume_thread(struct thread *thread, void *argument UNUSED) {
    if (LOAD_ACQUIRE(cpu_source.active) && thread->cpu.kind == SAMPLER_OFF) on_thread(thread, THREAD_EXISTS);
}

void cpu_pause_for_exec(void) {
    if (LOAD_RELAXED(cpu_source.engine) == ENGINE_ITIMER) set_itimer(0);
    threads_visit(current_tid(), pause_thread, NULL);
}

void cpu_resume_after_exec(void) {
    if (LOAD_RELAXED(cpu_source.engine) == ENGINE_ITIMER) set_itimer(cpu_source.interval);
    threads_visit(current_tid(), resume_thread, NULL);
}
