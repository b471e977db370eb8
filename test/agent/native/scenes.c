// Usage: native_scenes SCENE [ARGUMENT]   A program that knows nothing of the agent, unless that is
// preloaded.
#include "scenes.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *api_function(const char *name) {
    return function_of(NULL, name);
}

void *function_of(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_LAZY), *function = handle ? dlsym(handle, name) : NULL;
    CHECK(function);
    return function;
}

static DISTINCT void hash_blocks(const char *library) {
    static unsigned char block[1 << 20], digest[64];
    void (*sha512)(const void *, size_t, void *) = function_of(library, "SHA512");
    for (int64_t end = thread_cpu_ns() + 1000000000; thread_cpu_ns() < end;)
        sha512(block, sizeof block, digest);
}

DISTINCT void under_odd_frame(void);
void under_odd_frame(void) {
    spin_us(400000);
}

// Only rbx tells where its frame is.
void odd_frame(void);
__asm__(".text; .type odd_frame, @function; odd_frame: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
        "mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
        "and $-256, %rsp; call under_odd_frame; mov %rbx, %rsp; .cfi_def_cfa_register %rsp\n"
        "pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc; .size odd_frame, . - odd_frame");

static DISTINCT void call_odd_frame(const char *cpp_library) {
    odd_frame();
    Dl_info thrower;
    CHECK(((int (*)(void))function_of(cpp_library, "throw_and_catch"))());
    CHECK(dladdr(function_of(cpp_library, "_Unwind_RaiseException"), &thrower) &&
          strstr(thrower.dli_fname, "libgcc"));
    CHECK(!dlsym(RTLD_DEFAULT, "_Ux86_64_step"));
}

static DISTINCT void call_chain(const char *library) {
    ((void (*)(int))function_of(library, "chain_run"))(400);
}

static DISTINCT void load_ten(const char *prefix) {
    for (int i = 0; i < 10; i++) {
        char path[256];
        snprintf(path, sizeof path, "%s%d.so", prefix, i);
        CHECK(dlopen(path, RTLD_NOW));
        usleep(20000);
    }
}

// As libraries that a jar has unpacked.
static DISTINCT void call_deleted(const char *library) {
    void (*run)(int) = function_of(library, "chain_run");
    CHECK(unlink(library) == 0);
    run(100);
}

// Before the recorder can name a frame, ./plugin.so is unloaded and written over in place.
static DISTINCT void call_overwritten(const char *second) {
    for (int id = 1; id <= 2; id++) {
        void *handle = dlopen("./plugin.so", RTLD_NOW);
        CHECK(handle);
        API(asprof_set_context_id)(id);
        ((void (*)(int))dlsym(handle, "chain_run"))(40);
        dlclose(handle);
        FILE *from = fopen(second, "r"), *to = fopen("./plugin.so", "w");
        CHECK(from && to);
        for (int byte; (byte = getc(from)) != EOF;) putc(byte, to);
        CHECK(!fclose(from) && !fclose(to));
    }
}

static void *short_life(void *unused) {
    spin_us(2000);
    return unused;
}

static void run_threads(const char *unused __attribute__((unused))) {
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, short_life, NULL) && !pthread_join(thread, NULL));
    }
    printf("cpu %ld\n", (long)clock());
}

static DISTINCT void in_child(const char *milliseconds) {
    spin_us(1000 * strtol(milliseconds, NULL, 10));
}

static DISTINCT void in_parent(const char *exit_code) {
    spin_us(100000);
    if (*exit_code) _exit((int)strtol(exit_code, NULL, 10));
}

static void run_children(const char *self) {
    for (int execs = 0; execs < 2; execs++) {
        pid_t child = fork();
        if (!child && execs) execl(self, self, "child", "300", NULL);
        if (!child) {
            in_child("100");
            exit(0);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && !status);
    }
    in_parent("");
}

static void become_other(const char *self) {
    in_parent("");
    execl(self, self, "child", "100", NULL);
    CHECK(!"exec");
}

static void on_signal(int number) {
    _exit(number + 50);
}

static void wait_for_signal(const char *unused __attribute__((unused))) {
    signal(SIGUSR1, on_signal);
    in_parent("");
    usleep(600000); // for the recorder
    puts("ready");
    fflush(stdout);
    for (;;) pause();
}

const struct scene scenes[] = {
    {"sha512", hash_blocks},
    {"odd", call_odd_frame},
    {"chain", call_chain},
    {"load_ten", load_ten},
    {"deleted", call_deleted},
    {"overwritten", call_overwritten},
    {"threads", run_threads},
    {"children", run_children},
    {"child", in_child},
    {"parent", in_parent},
    {"exec", become_other},
    {"wait", wait_for_signal},
    {0},
};

int main(int count, char **arguments) {
    const struct scene *const lists[] = {scenes, memory_scenes};
    for (int i = 0; i < 2 && count > 1; i++) {
        for (const struct scene *scene = lists[i]; scene->name; scene++) {
            if (strcmp(scene->name, arguments[1]) != 0) continue;
            scene->play(count > 2 ? arguments[2] : "");
            return 0;
        }
    }
    return 2;
}
