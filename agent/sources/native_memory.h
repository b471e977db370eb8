// Blocks from malloc and its relatives, and their frees.
#pragma once

#include "agent/sources/source.h"

extern const struct source native_memory_sampling;

// Call it once, with no lock held that a library's constructor could want.
void native_memory_add_hooks(struct libraries *libraries);
