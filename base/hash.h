// 64-bit hashes for tables. Not cryptographic. Signal-safe.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The two halves of a 128-bit product, folded together.
static inline uint64_t folded_product(uint64_t a, uint64_t b) {
#ifdef __wasm__ // It has no such instruction, and the compiler would call a slow function.
    uint64_t cross = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t other = (uint32_t)a * (b >> 32) + (uint32_t)cross;
    return a * b ^ ((a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32));
#else
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
}

// Folds one word into a running hash. Every input bit reaches every output bit.
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    return folded_product(hash ^ word ^ 0xa0761d6478bd642f, 0x9e3779b97f4a7c15) + (hash << 23 | hash >> 41);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

// A seed that differs from run to run, as addresses do, so that no input can choose keys that crowd a table.
static inline uint64_t hash_salt(void) {
    return (uintptr_t)hash_bytes * 0x9e3779b97f4a7c15;
}
