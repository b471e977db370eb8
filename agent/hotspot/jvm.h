// The JVM that the agent lives in, if there is one.
//
// Nothing in the JVM is touched before the first recording. From then on the agent follows its threads and
// stubs for good, so that later recordings can start and stop on any thread, without calling the JVM.
#pragma once

#include "agent/hotspot/java_walk.h"

#include <jni.h>

struct jvm_facts {
    char *name, *version, *arguments, *flags, *command; // each may be NULL
    bool has_fine_inlining; // all its compiled code ties every pc to a method, and not only safepoints and
                            // calls
};

// At start-up, before the JVM compiles anything. `on_init` runs once it can run Java code.
void jvm_load_early(JavaVM *vm, void (*on_init)(void));

void jvm_adopt(JavaVM *vm);

// Gets ready for a recording, and fills in all of `walker` but its tables. Its layout is NULL if the process
// has no JVM, or one whose frames cannot be walked, which is logged. `on_death` runs when the JVM shuts down.
void jvm_activate(struct java_walker *walker, void (*on_death)(void));

// Several times a second, during a recording.
void jvm_maintain(void);

// NULL with no JVM.
const struct jvm_facts *jvm_facts(void);
