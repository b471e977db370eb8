// The floor under any sampler: the signal of a perf CPU clock, into a handler that does nothing.
// -agentpath:floor_agent.so=PERIOD_NS samples the thread that creates the JVM.
#include "base/macros.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void on_signal(int number UNUSED) {}

__attribute__((visibility("default"))) int Agent_OnLoad(void *vm, const char *period, void *reserved);

int Agent_OnLoad(void *vm UNUSED, const char *period, void *reserved UNUSED) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = strtoull(period, NULL, 10),
                                         .wakeup_events = 1};
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    return fd < 0 || fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, SIGPROF) ||
           fcntl(fd, F_SETFL, O_ASYNC);
}
