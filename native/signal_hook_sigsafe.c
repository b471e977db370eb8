#include "native/signal_hook.h"

#include <errno.h>

struct signal_slot signal_slots[SIGNAL_SLOTS];

static void dispatch(const struct signal_slot *slot, int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool claimed = slot->claim(number, info, context);
    errno = saved_errno;
    if (claimed) return;

    const struct sigaction *previous = &slot->previous;
    if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
        if (slot->kind != SIGNAL_IS_FAULT) return;
        sigaction(number, previous, NULL);
        if (info->si_code <= 0) raise(number); // a true fault comes again by itself
    } else if (previous->sa_flags & SA_SIGINFO) {
        previous->sa_sigaction(number, info, context);
    } else {
        previous->sa_handler(number);
    }
}

// clang-format off
#define EACH_SLOT(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
// clang-format on

#define DEFINE_ENTRY(slot)                                                                                   \
    static void signal_entry_##slot(int number, siginfo_t *info, void *context) {                            \
        dispatch(&signal_slots[slot], number, info, context);                                                \
    }
#define LIST_ENTRY(slot) signal_entry_##slot,

EACH_SLOT(DEFINE_ENTRY)

void (*const signal_entries[SIGNAL_SLOTS])(int, siginfo_t *, void *) = {EACH_SLOT(LIST_ENTRY)};
