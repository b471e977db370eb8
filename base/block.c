#include "base/block.h"

#include "base/macros.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// malloc maps a block above the second size by itself, and then moves it without a copy.
enum { MIN_TO_RETURN = 16 << 10, MAX_TO_COPY = 32 << 20 };

static void advise(void *block, size_t size, int advice) {
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t start = ALIGN_UP((uintptr_t)block, page), end = ((uintptr_t)block + size) & -page;
    if (size >= MIN_TO_RETURN && end > start) madvise((void *)start, end - start, advice);
}

void *block_for_table(size_t count, size_t size) {
    enum { POPULATE_WRITE = 23 }; // Linux 5.14; an older one refuses it, which does no harm
    void *block = calloc(count, size);
    if (block) advise(block, count * size, POPULATE_WRITE);
    return block;
}

void block_release(void *block, size_t size) {
    if (block) advise(block, size, MADV_DONTNEED);
    free(block);
}

void *block_resize(void *block, size_t size, size_t new_size) {
    if (size < MIN_TO_RETURN || size > MAX_TO_COPY) return realloc(block, new_size);
    void *moved = malloc(new_size);
    if (!moved) return NULL;
    memcpy(moved, block, MIN(size, new_size));
    block_release(block, size);
    return moved;
}
