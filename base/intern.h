// Numbers distinct byte strings 0, 1, 2... in order of first sight. A zeroed struct is an empty table.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define INTERN_NONE UINT32_MAX

struct interned {
    const char *bytes; // aligned to 8, followed by a NUL, and never moved
    uint32_t size;
    uint32_t hash;
};

struct intern_table {
    struct interned *items; // by number
    uint32_t count;
    uint32_t capacity; // of `slots`; `items` has room for half as many
    uint32_t *slots;   // number + 1 under the high bits of its hash, or 0 when free
    struct arena arena;
};

// The string's number, or INTERN_NONE when memory runs out. `added` may be NULL.
uint32_t intern(struct intern_table *table, const void *bytes, size_t size, bool *added);

// The string's number, or INTERN_NONE if it is absent.
uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size);

size_t intern_memory(const struct intern_table *table);

// Leaves an empty table.
void intern_free(struct intern_table *table);
