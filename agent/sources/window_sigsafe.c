#include "agent/sources/window.h"

struct window_source window_source;

static bool was_hit(struct perf_clock *clock) {
    bool is_hit = false;
    while (LOAD_ACQUIRE(clock->page) && perf_clock_next(clock, NULL) >= 0) is_hit = true;
    return is_hit;
}

bool window_claim_signal(int number, const siginfo_t *info, ucontext_t *context) {
    if (number == SIGTRAP || info->si_code != POLL_IN || !LOAD_RELAXED(window_source.active)) return false;
    struct thread *thread = thread_find_self();
    struct ring_slot slot = thread ? capture_begin(thread) : (struct ring_slot){0};
    bool is_active = slot.ring && LOAD_ORDERED(window_source.active);
    bool begins = is_active && was_hit(&thread->window_edges[WINDOW_BEGIN]);
    bool ends = is_active && was_hit(&thread->window_edges[WINDOW_END]);
    if (begins)
        __atomic_compare_exchange_n(&window_source.opened, &(int64_t){0}, monotonic_ns(), false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    int64_t opened = ends ? EXCHANGE(window_source.opened, 0) : 0;
    if (begins || ends) STORE_RELAXED(capture.is_outside_window, window_source.gates && ends);
    if (opened && slot.record) {
        capture_describe(slot.record, RECORD_WINDOW, thread, context);
        *(struct span_times *)record_payload(slot.record) = (struct span_times){opened, slot.record->time};
        capture_end(slot, sizeof(struct span_times));
    } else {
        capture_cancel(slot);
    }
    return begins || ends;
}
