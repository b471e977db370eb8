// Interrupts real code at thousands of places, and walks each stack with our tables and with libunwind.
#include "loaded.h"

#include <algorithm>
#include <alloca.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <regex>
#include <sys/time.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define NAME_OF(function) TEXT_OF(function)
#define TEXT_OF(function) #function
// Linked in, libunwind would take over the C++ exceptions of this process.
#define FROM_LIBUNWIND(function)                                                                             \
    reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libunwind.so.8", RTLD_NOW), NAME_OF(function)))

namespace {

constexpr int SAMPLES = 3000, DEEPEST = 200;

struct Walk {
    uintptr_t pcs[DEEPEST];
    int count;
    bool lacks_rule;
};

Walk ours[SAMPLES], theirs[SAMPLES];
volatile sig_atomic_t taken;
const libraries *all;
const auto start_cursor = FROM_LIBUNWIND(unw_init_local2);
const auto step_cursor = FROM_LIBUNWIND(unw_step);
const auto read_register = FROM_LIBUNWIND(unw_get_reg);

// AArch64 has no tables for the PLT, and qemu's return from a signal is in no library.
unwind_result step_without_table(memory_view &memory, cpu_frame &frame, bool interrupted) {
    if (!is_signal_return(&memory, frame.pc))
        return caller_by_instructions(&memory, &frame, interrupted, 0) ? UNWOUND_TO_CALLER
                                                                       : UNWIND_LACKS_INFO;
    frame = frame_at_signal(&memory, frame.sp);
    return UNWOUND_TO_INTERRUPTED;
}

void walk_with_tables(const ucontext_t *context, Walk &walk) {
    memory_view memory{};
    cpu_frame frame = interrupted_frame(context);
    for (unwind_result result = UNWOUND_TO_INTERRUPTED;
         result <= UNWOUND_TO_INTERRUPTED && walk.count < DEEPEST;) {
        walk.pcs[walk.count++] = frame.pc;
        uintptr_t pc = frame.pc - (result == UNWOUND_TO_CALLER);
        const library *object = library_at(all, &memory, pc, nullptr);
        bool interrupted = result == UNWOUND_TO_INTERRUPTED;
        result = object ? unwind_step(object, &memory, pc, &frame) : UNWIND_LACKS_INFO;
        if (HAS_LINK_REGISTER && result == UNWIND_LACKS_INFO)
            result = step_without_table(memory, frame, interrupted);
        walk.lacks_rule = result == UNWIND_LACKS_RULE;
    }
}

void on_sample(int, siginfo_t *, void *context) {
    if (taken == SAMPLES) return;
    walk_with_tables(static_cast<ucontext_t *>(context), ours[taken]);
    unw_cursor_t cursor;
    start_cursor(&cursor, static_cast<unw_context_t *>(context), UNW_INIT_SIGNAL_FRAME);
    Walk &walk = theirs[taken];
    do read_register(&cursor, UNW_REG_IP, &walk.pcs[walk.count++]);
    while (walk.count < DEEPEST && step_cursor(&cursor) > 0);
    taken = taken + 1;
}

volatile size_t sink;

__attribute__((noinline)) void library_calls() {
    char text[64];
    timespec now;
    for (int i = 0; i < 100; i++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        sink = snprintf(text, sizeof text, "%f", static_cast<double>(now.tv_nsec)) + strlen(text);
    }
    sink = std::regex_match(text, std::regex("[0-9]+\\.(0|1)*"));
}

// With both, GCC describes the frame by an expression.
__attribute__((noinline)) void realigned(size_t size) {
    alignas(64) volatile char aligned[64];
    auto *sized = static_cast<volatile char *>(alloca(size));
    aligned[0] = sized[0] = 1;
    library_calls();
    sink = aligned[0] + sized[0];
}

TEST(Unwind, AgreesWithLibunwind) {
    ASSERT_NE(start_cursor, nullptr);
    all = loaded_libraries();
    struct sigaction action {};
    action.sa_sigaction = on_sample;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGALRM, &action, nullptr);
    signal(SIGUSR1, [](int) { realigned(sink % 100 + 1); });
    for (int seen = -1; taken < SAMPLES;) {
        if (seen != taken) {
            seen = taken; // before the timer is set, since it may fire at once
            itimerval once{{0, 0}, {0, 50 + seen % 100}};
            setitimer(ITIMER_REAL, &once, nullptr);
        }
        realigned(sink % 100 + 1);
        raise(SIGUSR1);
    }
    // The loader's trampoline for a function's first call is a step that the agent leaves to libunwind.
    EXPECT_LE(std::count_if(ours, ours + SAMPLES, [](const Walk &walk) { return walk.lacks_rule; }), 15);
    for (int i = 0; i < SAMPLES; i++) {
        ASSERT_GT(theirs[i].count, 5);
        if (ours[i].lacks_rule) theirs[i].count = std::min(theirs[i].count, ours[i].count);
        ASSERT_EQ(std::vector<uintptr_t>(ours[i].pcs, ours[i].pcs + ours[i].count),
                  std::vector<uintptr_t>(theirs[i].pcs, theirs[i].pcs + theirs[i].count));
    }
}

} // namespace
