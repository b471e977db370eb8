#include "agent/hotspot/virtual_threads.h"

#include "agent/hotspot/stubs.h"
#include "agent/hotspot/top_frame.h"

bool virtual_threads_prepare(JavaVM *vm, JNIEnv *jni, const struct vm_structs *structs,
                             const struct vm_layout *layout) {
    struct virtual_layout *found = &virtual_layout;
    found->current = vm_structs_offset(structs, "JavaThread::_vthread");
    const bool *has_continuations = vm_flag_address(layout, "VMContinuations");
    if (found->current == VM_ABSENT || (has_continuations && !*has_continuations)) return true;

    found->own = vm_structs_offset(structs, "JavaThread::_threadObj");
    found->mounted = vm_structs_offset(structs, "JavaThread::_jvmti_vthread");
    found->current_id = vm_structs_offset(structs, "JavaThread::_monitor_owner_id");
    found->entry = vm_structs_offset(structs, "JavaThread::_cont_entry");
    if (found->entry == VM_ABSENT)
        found->entry = entry_offset_in_barrier(stubs_find("Cont thaw return barrier"));

    jclass thread = heap_class(jni, "java.lang.Thread"),
           chunk = heap_class(jni, "jdk.internal.vm.StackChunk");
    found->id = heap_offset(jni, thread, "tid");
    found->name = heap_offset(jni, thread, "name");
    jclass virtual = heap_class(jni, "java.lang.VirtualThread");
    found->state = heap_offset(jni, virtual, "state");
    found->continuation = heap_offset(jni, virtual, "cont");
    found->tail = heap_offset(jni, heap_class(jni, "jdk.internal.vm.Continuation"), "tail");
    found->chunk_parent = heap_offset(jni, chunk, "parent");
    found->chunk_size = heap_offset(jni, chunk, "size");
    found->chunk_sp = heap_offset(jni, chunk, "sp");
    found->chunk_bottom = heap_offset(jni, chunk, "bottom");
    found->chunk_arguments = found->chunk_bottom == VM_ABSENT ? heap_offset(jni, chunk, "argsize") : 0;
    found->chunk_stack = heap_instance_size(jni, structs, chunk);

    const intptr_t needed[] = {found->entry,        found->own,      found->mounted,
                               found->id,           found->name,     found->state,
                               found->continuation, found->tail,     found->chunk_parent,
                               found->chunk_size,   found->chunk_sp, found->chunk_arguments,
                               found->chunk_stack};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (needed[i] == VM_ABSENT) return false;
    STORE_RELEASE(found->is_ready, heap_prepare_strings(jni, layout) && heap_watch_pauses(vm));
    return found->is_ready;
}
