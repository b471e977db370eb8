#include "agent/threads.h"

__thread struct thread *this_thread SIGNAL_SAFE_TLS;
struct thread *newest_thread_record;

struct thread *thread_find_self(void) {
    if (LIKELY(this_thread)) return this_thread;
    // Once in the life of a thread that the scan found. A bound record is that of an earlier thread with this
    // id.
    pid_t tid = current_tid();
    for (struct thread *thread = LOAD_ACQUIRE(newest_thread_record); thread; thread = thread->older) {
        if (LOAD_ACQUIRE(thread->tid) != tid || EXCHANGE(thread->is_bound, true)) continue;
        return this_thread = thread;
    }
    return NULL;
}
