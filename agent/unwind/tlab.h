// A Java thread's allocation buffer (TLAB). `java_thread` is the JVM's structure for the thread.
#pragma once

#include "agent/unwind/vm_structs.h"

// Call it before the others. False if the JVM does not describe its TLABs, and the others then do nothing.
bool tlab_prepare(const struct vm_structs *structs);

// All that the thread has allocated. A collection, or the thread itself if it is not the caller, can make
// this wrong by the size of one TLAB.
int64_t tlab_thread_bytes(uintptr_t java_thread);

// The room that the fast path has left.
int64_t tlab_free_bytes(uintptr_t java_thread);

bool tlab_exists(uintptr_t java_thread);
bool tlab_holds(uintptr_t java_thread, uintptr_t object);
bool tlab_begins_with(uintptr_t java_thread, uintptr_t object);

// What a thread has allocated inside TLABs. The JVM restarts those counts at each collection, so two readings
// can be subtracted only if their `epoch` is the same.
struct tlab_reading {
    int64_t all_bytes, inside_bytes, refills, epoch;
    bool has_inside; // false while it has no TLAB
};

// For the calling thread, on JDK 11 to 24.
struct tlab_reading tlab_read(uintptr_t java_thread);

// Sends the calling thread's next allocation down the JVM's slow path, which is the only one that its sampler
// sees. Otherwise nothing is sampled until the buffer is full. For another thread, this would race with its
// allocations.
void tlab_force_slow_path(uintptr_t java_thread);
