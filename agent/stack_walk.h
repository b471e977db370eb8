// Walks a whole stack: native frames by their unwind tables, Java frames by the JVM's structures, in any
// alternation. Signal-safe.
#pragma once

#include "agent/hotspot/java_walk.h"
#include "native/libraries.h"

enum native_frames {
    NATIVE_BY_DWARF,
    NATIVE_BY_DWARF_WITH_BASE, // also the JVM's own frames below the first Java frame
    NATIVE_BY_FRAME_POINTER,
    NATIVE_HIDDEN,
};

struct stack_walker {
    const struct libraries *libraries;
    struct java_walker java; // its layout is NULL in a process with no JVM
    enum native_frames native_frames;
    int most_java_frames, most_other_frames;
};

// What a walk learns about its thread, and the next walk uses.
struct walk_hints {
    uintptr_t java_thread; // the JVM's structure for it, or 0
    bool base_is_runtime;  // below its first Java frame lie only libc and the JVM
};

struct walked_stack {
    uint32_t count;
    bool truncated;
    enum reason broken;
};

static inline uint32_t stack_walker_capacity(const struct stack_walker *walker) {
    return walker->most_java_frames + walker->most_other_frames + 2 * SPARE_FRAMES;
}

// Starts at the frame that a signal interrupted, or with NULL for `signal`, at `caller`.
struct walked_stack stack_walk(const struct stack_walker *walker, struct walk_hints *hints,
                               const ucontext_t *signal, struct cpu_frame caller, uint64_t *frames);
