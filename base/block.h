// Frees large blocks so that they leave the process. malloc would keep their pages in the freeing thread's
// arena, and each recording has new threads, so over many recordings every arena would come to hold a set of
// tables.
#pragma once

#include <stddef.h>

// Like free and realloc, for a block of `size` bytes.
void block_release(void *block, size_t size);
void *block_resize(void *block, size_t size, size_t new_size);
