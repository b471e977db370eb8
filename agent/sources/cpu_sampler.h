// One thread's source of CPU samples, and the count that keeps it true to the thread's CPU clock.
#pragma once

#include "native/perf_clock.h"

struct cpu_sampler {
    enum { SAMPLER_OFF, SAMPLER_PERF, SAMPLER_TIMER, SAMPLER_NONE_LEFT } kind;
    struct perf_clock perf;
    int timer;
    // A sample is due each time that the CPU clock passes origin + n * interval. The origin is random, so
    // that a thread which lives for a tenth of an interval has one chance in ten.
    int64_t origin;
    int64_t counted;
    int64_t missed_at_start; // samples for the time before the thread was found, not recorded yet
    uint32_t signals;
};
