#include "agent/unwind/heap_sampler.h"

#include "base/macros.h"

static struct { bool carries_overshoot, counts_kinds_apart; } jvm;

void heap_sampler_prepare(const struct vm_structs *structs, int jdk_version) {
    bool has_tlabs = tlab_prepare(structs);
    jvm.carries_overshoot = has_tlabs && jdk_version == 11;
    jvm.counts_kinds_apart = has_tlabs && jdk_version < 25;
}

enum {
    RECENT_SAMPLES = 32,
    INSTALMENTS = 8, // in which a shortfall is made up
    LARGE_OBJECT_GAIN = 8,
    MAX_SHORTFALL = 8, // in intervals
    MAX_RATIO = 100,   // of the two kinds of bytes, in a thread that mixes them
};

static void add_to_recent(float sums[2], double outside, double inside) {
    sums[false] += (float)outside - sums[false] / RECENT_SAMPLES;
    sums[true] += (float)inside - sums[true] / RECENT_SAMPLES;
}

// Before JDK 25, the bytes of a TLAB count towards the next sample only when it is replaced, so the object
// that begins the next one is sampled too often, however small it is. How much too often follows from the
// share of the thread's refills that were sampled. Returns the true chance of an object whose fair one is
// given.
static double chance_at_refill(struct refill_counts *counts, double fair) {
    double estimated = 1 / (fair + (1 - fair) * counts->bias);
    counts->sampled++;
    counts->estimated += (float)estimated;
    counts->passed_over += (float)(estimated * (1 - fair));
    double missed = 1 - counts->sampled / MAX(counts->all, counts->sampled),
           fairly_missed = counts->passed_over / counts->estimated;
    counts->bias = missed < fairly_missed ? (float)(1 - missed / fairly_missed) : 0;
    const float kept = 1 - 1.F / RECENT_SAMPLES;
    *counts = (struct refill_counts){counts->all * kept, counts->sampled * kept, counts->estimated * kept,
                                     counts->passed_over * kept, counts->bias};
    return fair + (1 - fair) * counts->bias;
}

// Before JDK 25, the JVM counts the bytes inside TLABs and those outside towards the next sample at different
// times, so a thread that mixes the two kinds gets too many samples of one. The TLAB's statistics tell how
// many bytes of each kind lay between two samples. What a kind's samples have fallen short of that is made up
// by its next ones.
//
// `others` is the estimate of the unsampled bytes that this sample stands for. Returns a better one.
static double balance_kinds(struct heap_sampler *sampler, uintptr_t java_thread, uintptr_t object,
                            int64_t size, double others, double interval) {
    bool is_inside = tlab_holds(java_thread, object);
    struct tlab_reading last = sampler->last_reading, now = tlab_read(java_thread);
    sampler->last_reading = now;
    double all = (double)(now.all_bytes - last.all_bytes - size),
           inside = (double)(now.inside_bytes - last.inside_bytes - (is_inside ? size : 0));
    if (!last.all_bytes || all < 0) return others;
    sampler->refills.all += (float)MAX(now.refills - (now.epoch == last.epoch ? last.refills : 0), 0);
    double refill_chance = tlab_begins_with(java_thread, object)
                               ? chance_at_refill(&sampler->refills, (double)size / (others + (double)size))
                               : 0;
    float *sampled = sampler->sampled, *unsampled = sampler->unsampled, *shortfall = sampler->shortfall;
    bool is_split_known =
        now.has_inside && last.has_inside && now.epoch == last.epoch && inside >= 0 && inside <= all;
    add_to_recent(sampled, is_inside ? 0 : (double)size, is_inside ? (double)size : 0);
    if (is_split_known) add_to_recent(unsampled, all - inside, inside);
    // A thread with one kind needs no correction, which would bias the total of a short life.
    float recent[] = {sampled[0] + unsampled[0], sampled[1] + unsampled[1]};
    if (MIN(recent[0], recent[1]) * MAX_RATIO <= MAX(recent[0], recent[1]) ||
        unsampled[0] + unsampled[1] <= 0) {
        shortfall[0] = shortfall[1] = 0;
        return others;
    }
    if (!is_split_known) inside = all * unsampled[true] / (unsampled[true] + unsampled[false]);
    shortfall[true] += (float)inside;
    shortfall[false] += (float)(all - inside);
    bool is_refill = refill_chance > 0;
    if (is_refill) others = (double)size / refill_chance - (double)size;
    double change = (shortfall[is_inside] - others) / interval / INSTALMENTS;
    // An excess inside TLABs comes mostly from large objects, which are charged for the unused end of the
    // last TLAB. The more likely an object was to be sampled, the smaller `others` is.
    if (is_inside && change < 0) change *= 1 + LARGE_OBJECT_GAIN * (1 - others / interval);
    double balanced = MAX(others * (1 + (is_refill ? MIN(change, 0) : change)), 0);
    // In some loops hardly any other object inside a TLAB is sampled, so this one must then make up the
    // shortfall.
    if (is_refill) balanced += MAX(shortfall[true] - MAX_SHORTFALL * interval, 0) / INSTALMENTS;
    shortfall[is_inside] -= (float)balanced;
    return balanced;
}

// The next three measure sizes in sampling intervals.

// 1 - e^-x, without libm. Halving x until its series is short, and then undoing that, loses no digits.
static double chance_within(double x) {
    if (x > 40) return 1;
    int halvings = 0;
    while (x > 1. / 256) {
        x /= 2;
        halvings++;
    }
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    while (halvings--) chance *= 2 - chance;
    return chance;
}

// When a sampled object overshoots its sampling point, JDK 11 subtracts the overshoot from the next random
// distance, if that is the longer. Summed over all overshoots, this result is proportional to the probability
// of no sample within `distance` after an object of size `last`.
static double none_within_after(double distance, double last) {
    double after = 1 - chance_within(distance), whole = 1 - chance_within(last);
    return last * after * whole + after - (1 + last - distance) * whole;
}

// The object ends at `end`, counted from the end of the last sample's. Past `last`, the draw is an ordinary
// one again.
static double chance_after(double last, double end, double size) {
    double start = MAX(end - size, 0), within = MIN(start + size, last);
    if (last < 0.01 || last > 20 || start >= last) return chance_within(size);
    return 1 - none_within_after(within, last) / none_within_after(start, last) *
                   (1 - chance_within(start + size - within));
}

int64_t heap_sampler_estimate(struct heap_sampler *sampler, uintptr_t java_thread, uintptr_t object,
                              int64_t size, int64_t interval) {
    double unit = (double)interval;
    if (unit <= 1 || size <= 0) return size;
    double chance = chance_within((double)size / unit);
    if (jvm.carries_overshoot && java_thread) {
        int64_t bytes = tlab_thread_bytes(java_thread);
        chance =
            MAX(chance, chance_after((double)sampler->last_size / unit,
                                     (double)(bytes - sampler->bytes_at_last) / unit, (double)size / unit));
        sampler->last_size = size;
        sampler->bytes_at_last = bytes;
    }
    double others = (double)size / chance - (double)size;
    if (jvm.counts_kinds_apart) others = balance_kinds(sampler, java_thread, object, size, others, unit);
    return size + (int64_t)(others + 0.5);
}

int64_t heap_sampler_count(int64_t size, int64_t interval, int64_t base_interval) {
    if (interval <= base_interval || size <= 0) return 1;
    return (int64_t)(chance_within((double)size / (double)base_interval) /
                         chance_within((double)size / (double)interval) +
                     0.5);
}
