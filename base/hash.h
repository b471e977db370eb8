// 64-bit hashes for tables. Not cryptographic. Signal-safe.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Folds one word into a running hash. Both halves of a 128-bit product are kept, so every input bit
// reaches every output bit.
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0xa0761d6478bd642f) * 0x9e3779b97f4a7c15;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + (hash << 23 | hash >> 41);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

// A seed that differs from run to run, as addresses do, so that no input can choose keys that crowd a table.
static inline uint64_t hash_salt(void) {
    return (uintptr_t)hash_bytes * 0x9e3779b97f4a7c15;
}
