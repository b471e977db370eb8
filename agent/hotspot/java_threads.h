// Ties each Java thread to its record: the JVM's structure for it, and its name.
//
// A rename is caught as it happens, by rebinding Thread.setNativeName. From JDK 19 that is not called when
// one thread renames another, so there a thread of the agent's also reads the names of those that have had
// samples.
#pragma once

#include "agent/hotspot/layout.h"

#include <jvmti.h>

// `layout` is NULL for a JVM that cannot be walked. `libjvm` is a handle from dlopen, or NULL.
void java_threads_prepare(JavaVM *vm, jvmtiEnv *jvmti, JNIEnv *jni, const struct vm_layout *layout,
                          void *libjvm);

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);

// Once those two events are on.
void java_threads_find_existing(JNIEnv *jni);

// Several times a second, during a recording.
void java_threads_maintain(void);
