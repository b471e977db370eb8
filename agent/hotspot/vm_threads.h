// Whole names for the JVM's own threads, which JVMTI hides. The kernel has only 15 bytes of each, and on JDK
// 8 none.
//
// The JVM passes its structure for a thread to pthread_create, so this works for those that start under the
// hook.
#pragma once

#include "agent/hotspot/layout.h"

#include <jni.h>

void vm_threads_prepare(JNIEnv *jni, const struct vm_structs *structs, const struct vm_layout *layout);

// Names those that have none. Needs the fault guard.
void vm_threads_name(void);
