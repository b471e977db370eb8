#include "agent/hotspot/vm_threads.h"
void vm_threads_prepare(JNIEnv *jni UNUSED, const struct vm_structs *structs UNUSED,
                        const struct vm_layout *layout UNUSED) {}
void vm_threads_name(void) {}
