#include "agent/unwind/tlab.h"

#include "base/macros.h"
#include "native/arch.h"

// Offsets from the thread's structure.
static struct {
    bool is_known, has_statistics;
    intptr_t allocated, start, top, end;
    intptr_t true_end, epoch, words_taken, words_wasted, refills;
} at;

static intptr_t offset_in_tlab(const struct vm_structs *structs, const char *name) {
    intptr_t tlab = vm_structs_offset(structs, "Thread::_tlab"), field = vm_structs_offset(structs, name);
    return MIN(tlab, field) == VM_ABSENT ? VM_ABSENT : tlab + field;
}

// The JVM's tables omit three of the fields, so each is found from the one before it.
static void find_statistics(const struct vm_structs *structs) {
    intptr_t limit = offset_in_tlab(structs, "ThreadLocalAllocBuffer::_refill_waste_limit"),
             slow_count = offset_in_tlab(structs, "ThreadLocalAllocBuffer::_slow_allocations");
    at.words_wasted = MAX(offset_in_tlab(structs, "ThreadLocalAllocBuffer::_refill_waste"),
                          offset_in_tlab(structs, "ThreadLocalAllocBuffer::_slow_refill_waste"));
    at.refills = offset_in_tlab(structs, "ThreadLocalAllocBuffer::_number_of_refills");
    at.true_end = at.end + (intptr_t)WORD;                                    // _allocation_end
    at.epoch = limit + (intptr_t)WORD;                                        // _allocated_before_last_gc
    at.words_taken = (intptr_t)ALIGN_UP(slow_count + sizeof(uint32_t), WORD); // _allocated_size
    at.has_statistics =
        at.is_known && MIN(MIN(limit, slow_count), MIN(at.words_wasted, at.refills)) != VM_ABSENT;
}

bool tlab_prepare(const struct vm_structs *structs) {
    if (at.is_known) return true;
    at.allocated = vm_structs_offset(structs, "Thread::_allocated_bytes");
    at.start = offset_in_tlab(structs, "ThreadLocalAllocBuffer::_start");
    at.top = offset_in_tlab(structs, "ThreadLocalAllocBuffer::_top");
    at.end = offset_in_tlab(structs, "ThreadLocalAllocBuffer::_end");
    at.is_known = MIN(MIN(at.allocated, at.start), MIN(at.top, at.end)) != VM_ABSENT;
    find_statistics(structs);
    return at.is_known;
}

static int64_t field(uintptr_t java_thread, intptr_t offset) {
    return at.is_known && java_thread ? LOAD_ACQUIRE(*(const int64_t *)(java_thread + offset)) : 0;
}

// A retired TLAB has all its pointers cleared, one by one.
static int64_t distance(uintptr_t java_thread, intptr_t from, intptr_t to) {
    int64_t low = field(java_thread, from), high = field(java_thread, to);
    return low && high > low && high - low < INT32_MAX ? high - low : 0;
}

int64_t tlab_thread_bytes(uintptr_t java_thread) {
    return field(java_thread, at.allocated) + distance(java_thread, at.start, at.top);
}

int64_t tlab_free_bytes(uintptr_t java_thread) {
    return distance(java_thread, at.top, at.end);
}

bool tlab_exists(uintptr_t java_thread) {
    return field(java_thread, at.top);
}

bool tlab_holds(uintptr_t java_thread, uintptr_t object) {
    return object - field(java_thread, at.start) < (uintptr_t)distance(java_thread, at.start, at.top);
}

bool tlab_begins_with(uintptr_t java_thread, uintptr_t object) {
    return object == (uintptr_t)field(java_thread, at.start);
}

struct tlab_reading tlab_read(uintptr_t java_thread) {
    int64_t top = field(java_thread, at.top);
    struct tlab_reading reading = {.all_bytes = tlab_thread_bytes(java_thread)};
    if (!at.has_statistics || !top) return reading;
    int64_t words =
        field(java_thread, at.words_taken) - LOAD_ACQUIRE(*(const uint32_t *)(java_thread + at.words_wasted));
    reading.inside_bytes = words * (int64_t)WORD - distance(java_thread, at.top, at.true_end);
    reading.refills = LOAD_ACQUIRE(*(const uint32_t *)(java_thread + at.refills));
    reading.epoch = field(java_thread, at.epoch);
    reading.has_inside = field(java_thread, at.top) == top; // or a collection has come between the reads
    return reading;
}

// From JDK 11 on, `_end` is only where the fast path stops. The JVM lowers it in the same way for a sample,
// and keeps the buffer's true end elsewhere.
void tlab_force_slow_path(uintptr_t java_thread) {
    int64_t old_end = field(java_thread, at.end), top = field(java_thread, at.top);
    // A collection may retire the buffer at any moment, and then clears both.
    if (top && top < old_end)
        __atomic_compare_exchange_n((int64_t *)(java_thread + at.end), &old_end, top, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_RELAXED);
}
