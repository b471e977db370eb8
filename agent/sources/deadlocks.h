// Finds cycles of threads in which each waits for a lock that the next one holds.
//
// The threads are read one by one while they run, so a cycle counts only if the next check sees the very same
// waits. It is logged once, and recorded again now and then, so that every file and upload has it.
#pragma once

#include "agent/sources/lock_owners.h"
#include "base/id_map.h"

// A zeroed struct is ready.
struct deadlocks {
    struct id_map suspects; // the fingerprints of the cycles that only the last check saw
    struct id_map recorded; // by a deadlock's id, the time when it was last recorded
    size_t first_waiter;    // a check of very many locks goes on where the last one stopped
};

// Records again those that were last recorded before `stale_before`. True if a cycle awaits the next check.
bool deadlocks_check(struct deadlocks *deadlocks, struct observer *observer, const struct waiter *waiters,
                     size_t count, int64_t stale_before);

void deadlocks_free(struct deadlocks *deadlocks);
