// Shares a signal with the program: a hook takes what is its own, and the handler before it gets the rest.
//
// A hook is never removed, since a signal may still be on its way, and a later handler may pass signals to
// it.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

// True if the signal was the hook's own. It may change errno.
typedef bool signal_claim(int number, siginfo_t *info, ucontext_t *context);

enum signal_kind {
    SIGNAL_IS_FAULT,  // an unclaimed one with no handler kills the process, as it would have
    SIGNAL_IS_SAMPLE, // an unclaimed one with no handler is dropped
};

// Puts a hook in front of the signal's handler, unless it is in front already. Returns 0 or a negative errno:
// -EBUSY once other handlers have displaced it too often.
int signal_hook_install(int number, signal_claim *claim, enum signal_kind kind);

// Private to the hook's two files. Each installation has its own slot and entry point, so that a chain that
// leads from a hook through a foreign handler to an older hook ends, and does not go round.
enum { SIGNAL_SLOTS = 32 };

struct signal_slot {
    int number;
    enum signal_kind kind;
    signal_claim *claim;
    struct sigaction previous;
};

extern struct signal_slot signal_slots[SIGNAL_SLOTS];
extern void (*const signal_entries[SIGNAL_SLOTS])(int, siginfo_t *, void *);
