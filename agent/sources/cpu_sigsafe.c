#include "agent/sources/cpu.h"

struct cpu_source cpu_source;

enum {
    SIGNALS_BETWEEN_CHECKS = 16,
    LARGEST_PART = sizeof(struct cpu_part) + MOST_KERNEL_FRAMES * sizeof(uint64_t),
};

// The parts of one record. With no record, samples are only counted.
struct parts {
    uint8_t *start, *end;
    struct cpu_part *last;
    int64_t samples;
};

static void add_part(struct parts *parts, int64_t samples, int kernel_frame_count) {
    parts->samples += samples;
    if (!parts->start) return;
    parts->last = (struct cpu_part *)parts->end;
    *parts->last = (struct cpu_part){(uint32_t)samples, (uint32_t)kernel_frame_count};
    parts->end += sizeof(struct cpu_part) + kernel_frame_count * sizeof(uint64_t);
}

// Signals merge while the thread is in the kernel, so several samples may wait, each with its kernel stack.
// So do any that came during the walk, which keeps a slow walk from being followed at once by another.
static void take_perf_samples(struct cpu_sampler *sampler, struct parts *parts) {
    bool is_first = sampler->signals++ == 0;
    bool overflowed = perf_clock_backlog(&sampler->perf) > PERF_RING_BYTES - LARGEST_PART - 64;
    bool wants_frames = parts->start && capture.walker.native_frames != NATIVE_HIDDEN;
    while (parts->end - parts->start <= LARGEST_PAYLOAD - LARGEST_PART) {
        uint64_t *frames = wants_frames ? (uint64_t *)(parts->end + sizeof(struct cpu_part)) : NULL;
        int frame_count = perf_clock_next(&sampler->perf, frames);
        if (frame_count < 0) break;
        // Until the first signal the event runs at its short first period, and only one of its samples is
        // real.
        if (!is_first || !parts->samples) add_part(parts, 1, frame_count);
    }
    if (!is_first && !overflowed && sampler->signals % SIGNALS_BETWEEN_CHECKS) return;

    // The event loses periods when its ring is full, and counts the time that a hypervisor steals.
    int64_t owed = cpu_samples_owed(sampler, clock_ns(CLOCK_THREAD_CPUTIME_ID)) - parts->samples;
    int64_t change = owed > 1 || (owed > 0 && overflowed) ? owed : owed < -1 && parts->samples ? -1 : 0;
    parts->samples += change;
    if (parts->last) parts->last->samples += change;
    if (owed < -1) sampler->signals = SIGNALS_BETWEEN_CHECKS - 1; // look again next time
}

// The interval timer reports no overruns, and fires at most once a tick for the whole process.
static int64_t itimer_samples(void) {
    int64_t due = (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_source.process_origin) / cpu_source.interval;
    int64_t counted = LOAD_RELAXED(cpu_source.process_counted);
    while (counted < due && !__atomic_compare_exchange_n(&cpu_source.process_counted, &counted, due, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return MAX(due - counted, 0);
}

// `samples` is 0 for a perf event, whose ring says how many there are.
static void sample(struct ring_slot slot, struct thread *thread, const ucontext_t *context, int64_t samples) {
    struct parts parts = {0};
    enum reason broken = NO_REASON;
    if (slot.record) {
        capture_describe(slot.record, RECORD_CPU, thread, context);
        broken = capture_stack(slot.record, thread, context, (struct cpu_frame){0});
        parts.start = parts.end = record_payload(slot.record);
        if (thread) thread->local.sample_counter = slot.record->time;
    }
    if (samples)
        add_part(&parts, samples, 0);
    else
        take_perf_samples(&thread->cpu, &parts);
    if (thread) thread->cpu.counted += parts.samples;
    FETCH_ADD(capture.samples, parts.samples);
    if (!slot.record) FETCH_ADD(capture.dropped, parts.samples);
    if (broken) FETCH_ADD(capture.broken, parts.samples);
    capture_end(slot, parts.end - parts.start);
}

bool cpu_claim_signal(int number UNUSED, siginfo_t *info, ucontext_t *context) {
    bool from_timer = info->si_code == SI_TIMER && info->si_value.sival_ptr == &cpu_source;
    bool from_itimer = info->si_code == SI_KERNEL && LOAD_RELAXED(cpu_source.engine) == ENGINE_ITIMER;
    bool may_be_perf = info->si_code == POLL_IN;
    if (!from_timer && !from_itimer && !may_be_perf) return false;
    struct thread *thread = thread_find_self();
    if (may_be_perf && !(thread && info->si_fd == thread->cpu.perf.signal_fd)) return false;

    // With every ring held, nothing is counted, and the clock makes up for it later.
    struct ring_slot slot = capture_begin(thread);
    if (!slot.ring) return true;
    bool is_active = LOAD_ORDERED(cpu_source.active), is_ours = true;
    int64_t samples = !is_active || may_be_perf ? 0
                      : from_itimer             ? itimer_samples()
                                                : 1 + (int64_t)info->si_overrun;
    if (is_active && may_be_perf && LOAD_ACQUIRE(thread->cpu.perf.page)) {
        // The descriptor is closed, so another profiler's event may have its number. Ours leaves a sample.
        is_ours = perf_clock_backlog(&thread->cpu.perf) > 0;
        if (is_ours) {
            if (!thread->cpu.signals) perf_clock_settle(&thread->cpu.perf, cpu_source.interval);
            sample(slot, thread, context, 0);
            return true;
        }
    }
    if (samples)
        sample(slot, thread, context, samples);
    else
        rings_give_back(&capture.rings, slot);
    return is_ours;
}
