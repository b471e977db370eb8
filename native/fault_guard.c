#include "native/fault_guard.h"

#include "base/macros.h"
#include "native/signal_hook.h"

bool fault_guard_raise(void) {
    bool up = signal_hook_install(SIGSEGV, fault_guard_claim, SIGNAL_IS_FAULT) == 0 &&
              signal_hook_install(SIGBUS, fault_guard_claim, SIGNAL_IS_FAULT) == 0;
    STORE_RELEASE(fault_guard_is_up, up);
    return up;
}
