// Catches the faults of the peek functions, and passes every other fault on unchanged.
//
// A process with no JVM never gets the guard: a program may replace a SIGSEGV handler at any moment and not
// pass faults on. A JVM's libraries cannot, since the JVM itself lives on SIGSEGV.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

// Goes in front of the SIGSEGV and SIGBUS handlers, unless it is there already. Call it again now and then.
bool fault_guard_raise(void);

// Whether a fault would be caught in the handler of a signal that interrupted `context`, or, with NULL,
// in the calling code. Signal-safe.
bool fault_guard_covers(const ucontext_t *context);

// Private to the guard's two files.
extern bool fault_guard_is_up;
bool fault_guard_claim(int number, siginfo_t *info, ucontext_t *context);
