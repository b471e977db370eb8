// Waits for pthread mutexes and read-write locks.
#pragma once

#include "agent/sources/source.h"

extern const struct source native_lock_sampling;

// Call it once, with no lock held that a library's constructor could want.
void native_lock_add_hooks(struct libraries *libraries);
