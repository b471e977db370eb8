#include "base/random.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"

// The clock makes processes differ, and the count makes calls differ where the clock is coarse.
int64_t random_below(int64_t limit) {
    static uint64_t draws;
    uint64_t seed = (uint64_t)monotonic_ns() + FETCH_ADD(draws, 1) * 0x9e3779b97f4a7c15;
    return (int64_t)(hash_word(0, hash_word(0, seed)) % (uint64_t)limit);
}
