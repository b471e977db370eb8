// Frees large blocks so that they leave the process. malloc would keep their pages in the freeing thread's
// arena, and each recording has new threads, so over many recordings every arena would come to hold a set of
// tables.
#pragma once

#include <stddef.h>

// Like calloc, for a table whose every page will soon be written. Its pages are then faulted in all at once,
// where a probe would fault twice for each: to read it, and to write it.
void *block_for_table(size_t count, size_t size);

// Like free and realloc, for a block of `size` bytes.
void block_release(void *block, size_t size);
void *block_resize(void *block, size_t size, size_t new_size);
