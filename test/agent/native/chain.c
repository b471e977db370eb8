// A chain of calls with known names and lines.
#include "../programs/spin.h"

#ifdef REBUILT
#define middle other_middle
#endif

static volatile unsigned sink;

static inline __attribute__((always_inline)) void inlined_loop(void) {
    for (int i = 0; i < 20000; i++) sink = sink * 31 + i; // line: loop
}

static DISTINCT void leaf(void) {
    inlined_loop(); // line: leaf
}

// Its locals hold the return addresses of earlier calls.
static DISTINCT void middle(void) {
    volatile char locals[40];
    locals[39] = 0;
    for (int i = 0; i < 5000; i++) sink = sink * 31 + locals[39];
    leaf(); // line: middle
}

__attribute__((visibility("default"), noinline)) void chain_run(int milliseconds) {
    for (int64_t end = thread_cpu_ns() + milliseconds * INT64_C(1000000); thread_cpu_ns() < end;) middle();
}

#ifdef EAGER
__attribute__((constructor)) static void on_load(void) {
    chain_run(15);
}
#endif
