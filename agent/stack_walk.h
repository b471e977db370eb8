// Walks a whole stack: native frames by their unwind tables, Java frames by the JVM's structures, in any
// alternation. Signal-safe.
#pragma once

#include "agent/hotspot/java_walk.h"
#include "agent/hotspot/notes.h"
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
    unsigned features; // which notes to add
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
    return walker->most_java_frames + walker->most_other_frames + 2 * SPARE_FRAMES + MOST_NOTES;
}

// With neither a signal nor a frame, a walk starts at the thread's last Java frame.
struct walk_start {
    const ucontext_t *signal;
    struct cpu_frame frame;
    bool is_from_outside, is_virtual; // as in a walk
    int memory_file;                  // as in a memory_view
};

struct walked_stack stack_walk(const struct stack_walker *walker, struct walk_hints *hints,
                               const struct walk_start *start, uint64_t *frames);

// The stack of a virtual thread that is on no carrier. Under the fault guard.
struct walked_stack stack_walk_unmounted(const struct stack_walker *walker, struct virtual_thread thread,
                                         uint64_t *frames);
