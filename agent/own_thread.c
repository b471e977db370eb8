#include "agent/own_thread.h"

#include "agent/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { STACK_BYTES = 2 << 20 }; // the demangler recurses deeply

static struct {
    pthread_once_t once;
    pthread_key_t key; // its destructor counts the ends
    bool has_key;
    uint64_t begun, ended;
} census = {.once = PTHREAD_ONCE_INIT};

static void count_end(void *value UNUSED) {
    FETCH_ADD(census.ended, 1);
}

static void create_key(void) {
    census.has_key = pthread_key_create(&census.key, count_end) == 0;
}

static void count_self(void) {
    pthread_once(&census.once, create_key);
    if (census.has_key && !pthread_getspecific(census.key) && pthread_setspecific(census.key, &census) == 0)
        FETCH_ADD(census.begun, 1);
}

// In this order, a thread of the agent's that comes or goes meanwhile is taken for one of the program's.
bool own_threads_are_alone(void) {
    uint64_t begun = LOAD_ORDERED(census.begun);
    int tasks = tasks_count();
    int own = (int)(begun - LOAD_ORDERED(census.ended));
    return tasks == own + 1 && task_is_zombie(getpid());
}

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

int own_thread_start_with_copy(void *(*routine)(void *), const void *argument, size_t size,
                               struct error *error) {
    void *copy = malloc(size);
    int result = copy ? own_thread_start(NULL, routine, memcpy(copy, argument, size)) : -ENOMEM;
    if (!result) return 0;
    free(copy);
    return own_thread_refuse(result, error);
}

int own_thread_refuse(int result, struct error *error) {
    return fail(error, -result, "Could not start a thread: %s. Check ulimit -u", strerror(-result));
}

void own_thread_introduce(const char *name, int sampling_signal) {
    count_self();
    prctl(PR_SET_NAME, name);
    sigset_t sampling;
    sigemptyset(&sampling);
    sigaddset(&sampling, sampling_signal);
    pthread_sigmask(SIG_UNBLOCK, &sampling, NULL);
    struct thread *self = thread_self();
    if (self) STORE_RELAXED(self->is_agents, true);
}
