#include "agent/hotspot/vm_threads.h"

#include "base/macros.h"
#include "native/fault_guard.h"
#include "native/memory.h"
#include "native/tasks.h"

#include <string.h>

struct vm_threads vm_threads;

// Takes up to `most` characters, if they are plain and begin with the name so far.
static bool complete_from(uintptr_t text, unsigned character_size, int32_t most,
                          char name[VM_THREAD_NAME_SIZE]) {
    char whole[VM_THREAD_NAME_SIZE] = {0};
    if (text < SMALLEST_PAGE || text >> 56) return false;
    for (int i = 0; i < most && (whole[i] = (char)peek_u8(text + i * character_size)); i++) {
        bool differs = i < TASK_NAME_SIZE - 1 && whole[i] != name[i];
        if (differs || whole[i] < ' ' || i == VM_THREAD_NAME_SIZE - 1) return false;
    }
    if (!whole[TASK_NAME_SIZE - 2]) return false;
    memcpy(name, whole, sizeof whole);
    return true;
}

static uintptr_t follow(uintptr_t object, intptr_t field) {
    if (object < SMALLEST_PAGE || object >> 56) return 0;
    if (!vm_threads.references_are_narrow) return peek_word(object + field);
    uintptr_t narrow = (uint32_t)peek_i32(object + field);
    return narrow ? vm_threads.narrow_base + (narrow << vm_threads.narrow_shift) : 0;
}

// Compiler and service threads are Java threads, with a Thread object.
static bool complete_from_heap(uintptr_t thread, char name[VM_THREAD_NAME_SIZE]) {
    // Where an array has its length and its elements, with each size of object header.
    static const uint8_t shapes[][2] = {{12, 16}, {8, 12}, {16, 20}, {16, 24}};
    uintptr_t object = peek_word(thread + vm_threads.object);
    if (vm_threads.object_is_in_handle) object = object < SMALLEST_PAGE ? 0 : peek_word(object);
    uintptr_t array = follow(follow(object, vm_threads.object_name), vm_threads.string_value);
    for (size_t i = 0; array && i < COUNT_OF(shapes); i++)
        if (complete_from(array + shapes[i][1], vm_threads.character_size, peek_i32(array + shapes[i][0]),
                          name))
            return true;
    return false;
}

bool vm_thread_complete_name(const ucontext_t *signal, char name[VM_THREAD_NAME_SIZE]) {
    // glibc's pthread_getspecific can erase the value if it interrupts pthread_setspecific.
    enum { LONGEST_SETSPECIFIC = 1024 };
    if (!LOAD_ACQUIRE(vm_threads.is_ready) || !fault_guard_covers(signal) ||
        interrupted_frame(signal).pc - (uintptr_t)pthread_setspecific < LONGEST_SETSPECIFIC)
        return false;
    uintptr_t thread = (uintptr_t)pthread_getspecific(vm_threads.key);
    static const char watcher[] = "VM Periodic Task Thread"; // the one name that is only in the JVM's code
    return thread &&
           (complete_from((uintptr_t)watcher, 1, INT32_MAX, name) || complete_from_heap(thread, name) ||
            complete_from(peek_word(thread + vm_threads.own_name), 1, INT32_MAX, name));
}
