// Gives a native method of the JDK a new function.
#pragma once

#include <jni.h>
#include <stdbool.h>

// One thread at a time.
bool rebind_native(JNIEnv *jni, jclass target, const JNINativeMethod *method);
