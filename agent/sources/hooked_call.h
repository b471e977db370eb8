// Records a call that a hook has caught. It takes no lock and allocates nothing, since the caller may be
// anyone.
#pragma once

#include "agent/sources/source.h"

// In the hook itself. Asking for the frame's address makes the compiler keep a frame pointer there.
#define CALLER_OF_HOOK()                                                                                     \
    caller_by_frame_pointer(&(struct memory_view){.guarded = true}, (uintptr_t)__builtin_frame_address(0))

// False if the event is not in the recording. errno stays as it was.
bool hooked_call_record(enum record_kind kind, struct native_part part, struct cpu_frame caller);
