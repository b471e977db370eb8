#include "agent/own_thread.h"

#include "agent/threads.h"

#include <signal.h>
#include <sys/prctl.h>

enum { STACK_BYTES = 2 << 20 }; // the demangler recurses deeply

int own_thread_start(pthread_t *handle, void *(*routine)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (!handle) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    // The new thread inherits this mask.
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGUSR2}; // the last is the JVM's
    for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t detached;
    int result = pthread_create(handle ? handle : &detached, &attributes, routine, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -result;
}

void own_thread_introduce(const char *name, int sampling_signal) {
    prctl(PR_SET_NAME, name);
    sigset_t sampling;
    sigemptyset(&sampling);
    sigaddset(&sampling, sampling_signal);
    pthread_sigmask(SIG_UNBLOCK, &sampling, NULL);
    struct thread *self = thread_self();
    if (self) STORE_RELAXED(self->is_agents, true);
}
