// Whole names for the JVM's own threads, which JVMTI hides and of which the kernel has only 15 bytes.
#pragma once

#include "agent/hotspot/layout.h"

#include <jni.h>
#include <pthread.h>
#include <ucontext.h>

enum { VM_THREAD_NAME_SIZE = 40 };

// On a Java thread. If the JVM lacks something, its threads keep the kernel's names.
void vm_threads_prepare(JNIEnv *jni, const struct vm_structs *structs, const struct vm_layout *layout);

// Completes `name`, which holds the kernel's name for the calling thread, if that is one of the JVM's. What
// is read from the JVM counts only if it begins with the kernel's name, so a collection at the same time does
// no harm. Signal-safe.
bool vm_thread_complete_name(const ucontext_t *signal, char name[VM_THREAD_NAME_SIZE]);

// Private to the two files.
struct vm_threads {
    bool is_ready, object_is_in_handle, references_are_narrow;
    pthread_key_t key; // under which the JVM keeps its structure for each thread
    intptr_t own_name, object, object_name, string_value;
    uintptr_t narrow_base;
    unsigned narrow_shift, character_size;
};

extern struct vm_threads vm_threads;
