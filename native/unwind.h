// One step up a native stack. Signal-safe.
#pragma once

#include "native/libraries.h"
#include "native/memory.h"

// The library whose code is at `pc`. NULL if none is known there, or if another has taken its place since
// the last refresh. `hint` is NULL or an earlier result of the same walk.
const struct library *library_at(const struct libraries *libraries, struct memory_view *memory, uintptr_t pc,
                                 const struct library *hint);

enum unwind_result {
    UNWOUND_TO_CALLER,
    UNWOUND_TO_INTERRUPTED, // through a signal frame: the pc is not a return address
    UNWOUND_ALL,
    UNWIND_LACKS_INFO,
    UNWIND_LACKS_RULE,
    UNWIND_LEFT_STACK,
};

// Moves `frame` to its caller. `pc` is the frame's own, or one less if that is a return address, which may
// belong to the next function.
enum unwind_result unwind_step(const struct library *library, struct memory_view *memory, uintptr_t pc,
                               struct cpu_frame *frame);
