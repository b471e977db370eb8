// Burns CPU time in the caller's own frame, by the thread's CPU clock.
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int64_t thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin_us(int64_t microseconds) {
    for (int64_t end = thread_cpu_ns() + microseconds * 1000; thread_cpu_ns() < end;)
        for (int i = 0; i < 20000; i++) __asm__ volatile("");
}

// A function that keeps its own frame and its own name.
#define DISTINCT __attribute__((noinline, no_icf, noclone))
#ifdef __clang__
#undef DISTINCT
#define DISTINCT __attribute__((noinline))
#endif
