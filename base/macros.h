// Small things that every room uses.
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
// `unit` is a power of two.
#define ALIGN_UP(size, unit) (((size) + (unit)-1) & ~((__typeof__(size))(unit)-1))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNUSED __attribute__((unused))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Atomic access to plain fields, so that headers compile as C++ too.
#define LOAD_RELAXED(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE_RELAXED(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define STORE_RELEASE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define FETCH_ADD(field, amount) __atomic_fetch_add(&(field), amount, __ATOMIC_RELAXED)
#define EXCHANGE(field, value) __atomic_exchange_n(&(field), value, __ATOMIC_SEQ_CST)
// For a store that must be seen before this thread's later loads are made.
#define STORE_ORDERED(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)
#define LOAD_ORDERED(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)

// Starts to fetch memory that is needed soon. Without the asm, GCC drops each call of a function that only
// does this.
static inline void prefetch(const void *address) {
#ifdef __wasm__
    // It has no such instruction, but a load that nothing waits for overlaps with the next ones too.
    if ((unsigned long)address >> 16 < __builtin_wasm_memory_size(0)) (void)*(const volatile char *)address;
#else
    __builtin_prefetch(address);
    __asm__ volatile("");
#endif
}
