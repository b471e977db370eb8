#include "agent/sources/counter.h"
#include "agent/sources/cpu.h"
#include "agent/sources/wall.h"
#include "agent/sources/window.h"

bool sources_claim_signal(int number, siginfo_t *info, ucontext_t *context) {
    if (wall_claim_signal(info, context)) return true;
    // The signals of a thread's perf events merge, so each of them gets a look.
    bool is_ours = window_claim_signal(number, info, context);
    is_ours |= counter_claim_signal(number, info, context);
    if (cpu_claim_signal(number, info, context) || is_ours) return true;
    // Another profiler would read from the descriptor that a late signal names, and so from the program's
    // file.
    return number != SIGTRAP && number != SIGIO && info->si_code == POLL_IN &&
           !perf_clock_signal_is_live(info->si_fd, number);
}
