// Many small allocations that are freed together. A zeroed struct is an empty arena.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *block; // the newest; it links to the older ones
    size_t used;               // of the newest block
    size_t total;              // bytes taken from malloc
};

// Aligned to 8 and not cleared. NULL when memory runs out. The result never moves.
void *arena_alloc(struct arena *arena, size_t size);

// A copy with a NUL after it.
char *arena_copy(struct arena *arena, const void *bytes, size_t size);

// Leaves an empty arena.
void arena_free(struct arena *arena);
