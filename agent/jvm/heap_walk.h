// A breadth-first walk over the Java heap, from its roots to some objects.
//
// JVMTI's own walk is depth-first, and tells objects apart only by tags, which cost more memory than most
// objects. This one reads the heap itself, under the fault guard, and writes nothing there. It keeps a bit
// for each object, and a path only as classes and fields, which all objects that are held alike share.
#pragma once

#include "agent/jvm/heap_classes.h"
#include "agent/jvm/jvm.h"

// In the place of a field's index.
enum {
    STEP_ELEMENT = (1 << 22) - 8,
    STEP_CLASS,
    STEP_THREAD,
    STEP_LOCAL,
    STEP_NATIVE,
    STEP_STATICS,
    STEP_UNKNOWN
};

// One reference on a path. The fields from STEP_THREAD on begin a path, and have no parent and no class.
struct heap_step {
    uint64_t parent : 20;            // the number of the step before it
    uint64_t class : 22, field : 22; // of the holder, as indexes in `classes`
};

struct heap_walk_root {
    jobject object; // a global reference
    uint32_t field; // STEP_THREAD, STEP_LOCAL or STEP_NATIVE
};

struct heap_target {
    jweak object;
    uint64_t id, site;
    // The results.
    struct heap_step last;
    bool is_found, is_garbage; // neither if that cannot be told
};

struct heap_walk {
    const struct heap_classes *classes;
    const struct heap_walk_root *roots;
    struct heap_target *targets;
    size_t root_count, target_count;
    int64_t deadline;

    // The results.
    struct buffer steps; // by number
    int64_t visited;
    bool is_cut_short, is_exhaustive;
};

// Whether this JVM describes all that a walk needs.
bool heap_walk_prepare(const struct jvm_access *jvm);

// Only at a safepoint. It does not call the JVM.
void heap_walk_run(struct heap_walk *walk);
