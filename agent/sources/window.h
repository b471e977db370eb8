// The options begin and end: the other sources record only between calls of two native functions.
//
// The calls are seen by the CPU's breakpoints, through perf events, so no code is patched.
#pragma once

#include "agent/sources/source.h"

extern const struct source window_watching;

// Signal-safe.
bool window_claim_signal(int number, const siginfo_t *info, ucontext_t *context);

// Private to the source's two files.
enum { WINDOW_BEGIN, WINDOW_END };

struct window_source {
    bool active, gates;
    int64_t opened; // 0 while it is closed
};

extern struct window_source window_source;
