#include "support/allocations.h"

#include <cstddef>

long allocations_before_failure = -1;

static bool next_fails() {
    return allocations_before_failure-- == 0;
}

extern "C" {
// The linker sends the allocations of our code here.
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size) {
    return next_fails() ? nullptr : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return next_fails() ? nullptr : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
    return next_fails() ? nullptr : __real_realloc(block, size);
}
}
