// How many bytes a sample of the JVM's allocation sampler stands for.
//
// The JVM draws the bytes between samples from an exponential distribution. An object stands for its size,
// over its chance of being hit.
#pragma once

#include "agent/unwind/tlab.h"

// Recent sums for the objects that began a TLAB: see chance_at_refill.
struct refill_counts {
    float all, sampled;
    float estimated;   // how many the sampled ones stand for
    float passed_over; // how many of those a fair sampler would miss
    float bias;        // the chance that one is sampled for bytes that are not its own
};

// What is kept for each thread.
struct heap_sampler {
    int64_t drawn_interval; // from which its next sample was drawn, or 0 for the one in force
    int64_t last_size, bytes_at_last;
    struct tlab_reading last_reading;
    struct refill_counts refills;
    float sampled[2], unsampled[2], shortfall[2]; // bytes outside TLABs and inside: see balance_kinds
};

void heap_sampler_prepare(const struct vm_structs *structs, int jdk_version);

// For each sample, on its thread. `java_thread` is the JVM's structure for that, or 0. `object` is an
// address, and `interval` is the one from which the sample was drawn.
int64_t heap_sampler_estimate(struct heap_sampler *sampler, uintptr_t java_thread, uintptr_t object,
                              int64_t size, int64_t interval);

// How many samples at `base_interval` one at `interval` stands for. It is at least 1.
int64_t heap_sampler_count(int64_t size, int64_t interval, int64_t base_interval);
