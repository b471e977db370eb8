// Preloaded, it stands between the agent and libc.
// SABOTAGE=N fails the agent's Nth call that can fail, and N+ all from there on. A call from the same place
// and at the same depth of the stack as an earlier one is not counted. The file `calls` gets the count. While
// a file `stall` exists, the agent's writes to files do not return. An allocation inside the handler of a
// sample, by anyone, aborts.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED(name) __asm__(#name) __attribute__((visibility("default")))
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define SIX_WORDS long a, long b, long c, long d, long e, long f

typedef long any_function(long first, ...);
any_function __libc_malloc, __libc_calloc, __libc_realloc, __libc_free;

static long first_to_fail, calls;
static bool keeps_failing;
static uintptr_t agent_low, agent_high;
static __thread int handlers_entered __attribute__((tls_model("initial-exec")));

static int find_agent(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (!strstr(object->dlpi_name, "libcontrail.so")) return 0;
    agent_low = object->dlpi_addr;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_flags & PF_X)
            agent_high = agent_low + object->dlpi_phdr[i].p_vaddr + object->dlpi_phdr[i].p_memsz;
    return 1;
}

static bool is_agents(uintptr_t caller) {
    return caller >= agent_low && caller < agent_high;
}

static bool is_new(uintptr_t caller) {
    enum { SLOTS = 65521 };
    static uint64_t seen[SLOTS];
    extern void *__libc_stack_end;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), base = pthread_self();
    uint64_t call =
        (caller - agent_low) << 32 | (uint32_t)((base > here ? base : (uintptr_t)__libc_stack_end) - here);
    for (uint64_t slot = call % SLOTS, found; slot < SLOTS; slot++) {
        found = 0;
        if (__atomic_compare_exchange_n(&seen[slot], &found, call, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
        if (found == call) break;
    }
    return false;
}

static bool fails(uintptr_t caller, int code) {
    if (!is_agents(caller) || !first_to_fail) return false;
    bool is_its_turn = is_new(caller) && __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) == first_to_fail;
    if (!is_its_turn && !(keeps_failing && __atomic_load_n(&calls, __ATOMIC_RELAXED) >= first_to_fail))
        return false;
    errno = code;
    return true;
}

static void refuse_handlers(void) {
    static const char complaint[] = "the allocator was entered from a signal handler\n";
    if (handlers_entered && write(STDERR_FILENO, complaint, sizeof complaint - 1)) abort();
}

#define DEFINE_ALLOCATION(name, can_fail)                                                                    \
    long own_##name(long a, long b) EXPORTED(name);                                                          \
    long own_##name(long a, long b) {                                                                        \
        refuse_handlers();                                                                                   \
        return (can_fail) && fails(CALLER, ENOMEM) ? 0 : __libc_##name(a, b);                                \
    }
DEFINE_ALLOCATION(malloc, true)
DEFINE_ALLOCATION(calloc, true)
DEFINE_ALLOCATION(realloc, true)
DEFINE_ALLOCATION(free, false)

// The agent calls pthread_create for the program too. For its own threads, it blocks signals first.
static bool starts_own_thread(void) {
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, SIGTERM);
}

static bool can_fail(long number) {
    return number != SYS_futex && number != SYS_gettid && number != SYS_close && number != SYS_rt_sigprocmask;
}

static bool wait_for_disk(uintptr_t caller) {
    while (is_agents(caller) && access("stall", F_OK) == 0) usleep(1000);
    return true;
}

// The function, what it returns on failure, its errno, and when it may fail.
// clang-format off
#define EACH_CALL(X) \
    X(strdup, 0, ENOMEM, true) X(strndup, 0, ENOMEM, true) X(asprintf, -1, ENOMEM, true) X(realpath, 0, ENOMEM, true) \
    X(open, -1, EMFILE, true) X(fopen, 0, EMFILE, true) X(opendir, 0, EMFILE, true) X(mkostemp, -1, EMFILE, true) \
    X(read, -1, EIO, true) X(pread, -1, EIO, true) X(readlink, -1, EIO, true) X(lseek, -1, EIO, true) \
    X(write, -1, ENOSPC, a > STDERR_FILENO) X(pwrite, -1, ENOSPC, wait_for_disk(CALLER)) X(ftruncate, -1, EIO, true) \
    X(stat, -1, EIO, true) X(fstat, -1, EIO, true) X(access, -1, EIO, true) X(fchmod, -1, EPERM, true) \
    X(rename, -1, EIO, true) X(unlink, -1, EIO, true) X(flock, -1, ENOLCK, true) X(fcntl, -1, EINVAL, true) \
    X(ioctl, -1, EPERM, true) X(prctl, -1, EPERM, true) X(uname, -1, EPERM, true) X(getrlimit, -1, EPERM, true) \
    X(getrusage, -1, EPERM, true) X(getitimer, -1, EPERM, true) X(setitimer, -1, EPERM, true) \
    X(mmap, -1, ENOMEM, true) X(munmap, -1, ENOMEM, true) X(mprotect, -1, ENOMEM, true) X(madvise, -1, EAGAIN, true) \
    X(clock_gettime, -1, EINVAL, (int)a < 0) X(dlopen, 0, ENOMEM, true) \
    X(pthread_create, EAGAIN, EAGAIN, starts_own_thread()) X(pthread_key_create, EAGAIN, EAGAIN, true) \
    X(pthread_setspecific, ENOMEM, ENOMEM, true)
// clang-format on

#define DEFINE_CALL(name, failure, code, condition)                                                          \
    static any_function *real_##name;                                                                        \
    long own_##name(SIX_WORDS) EXPORTED(name);                                                               \
    long own_##name(SIX_WORDS) {                                                                             \
        if (!real_##name) real_##name = (any_function *)dlsym(RTLD_NEXT, #name);                             \
        return (condition) && fails(CALLER, code) ? (failure) : real_##name(a, b, c, d, e, f);               \
    }
EACH_CALL(DEFINE_CALL)

static any_function *real_syscall, *real_sigaction;

long own_syscall(long number, SIX_WORDS) EXPORTED(syscall);
long own_syscall(long number, SIX_WORDS) {
    if (!real_syscall) real_syscall = (any_function *)dlsym(RTLD_NEXT, "syscall");
    return can_fail(number) && fails(CALLER, EPERM) ? -1 : real_syscall(number, a, b, c, d, e, f);
}

static void (*sample_handler)(int, siginfo_t *, void *);

static void enter_handler(int number, siginfo_t *info, void *context) {
    handlers_entered++;
    sample_handler(number, info, context);
    handlers_entered--;
}

int own_sigaction(int number, const struct sigaction *wanted, struct sigaction *old) EXPORTED(sigaction);
int own_sigaction(int number, const struct sigaction *wanted, struct sigaction *old) {
    if (!real_sigaction) real_sigaction = (any_function *)dlsym(RTLD_NEXT, "sigaction");
    if (fails(CALLER, EPERM)) return -1;
    void (*before)(int, siginfo_t *, void *) = sample_handler;
    struct sigaction wrapped;
    if (wanted && number == SIGPROF && is_agents((uintptr_t)wanted->sa_sigaction)) {
        wrapped = *wanted;
        sample_handler = wanted->sa_sigaction;
        wrapped.sa_sigaction = enter_handler;
        wanted = &wrapped;
    }
    int result = (int)real_sigaction(number, wanted, old);
    if (!result && old && old->sa_sigaction == enter_handler) old->sa_sigaction = before;
    return result;
}

// The agent is preloaded too. dlsym must not wait for a handler's first call.
__attribute__((constructor)) static void prepare(void) {
#define LOOK_UP(name, ...) real_##name = (any_function *)dlsym(RTLD_NEXT, #name);
    EACH_CALL(LOOK_UP);
    real_syscall = (any_function *)dlsym(RTLD_NEXT, "syscall");
    char *plan = getenv("SABOTAGE");
    if (plan) first_to_fail = strtol(plan, &plan, 10);
    keeps_failing = plan && *plan == '+';
    dl_iterate_phdr(find_agent, NULL);
}

__attribute__((destructor)) static void report(void) {
    FILE *file = getenv("SABOTAGE") ? fopen("calls", "w") : NULL;
    if (!file) return;
    fprintf(file, "%ld\n", calls);
    fclose(file);
}
