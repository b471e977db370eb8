#include "agent/capture.h"

#include <sys/prctl.h>

struct capture capture;

struct ring_slot capture_begin(struct thread *thread) {
    return rings_take(&capture.rings, thread ? &thread->ring : &(uint8_t){0});
}

void capture_complete_name(struct record *record, const struct thread *thread) {
    if (strncmp(record->task_name, thread->whole_name, TASK_NAME_SIZE - 1) == 0)
        memcpy(record->task_name, thread->whole_name, sizeof record->task_name);
}

static NOINLINE void name_by_kernel(struct record *record, struct thread *thread, const ucontext_t *signal) {
    enum { MOST_TRIES = 8 };
    syscall(SYS_prctl, PR_GET_NAME, record->task_name, 0, 0, 0);
    if (!thread || !record->task_name[TASK_NAME_SIZE - 2]) return; // it is not cut
    if (signal && !thread->whole_name[0] && thread->whole_name_tries < MOST_TRIES) {
        thread->whole_name_tries++;
        if (vm_thread_complete_name(signal, record->task_name))
            memcpy(thread->whole_name, record->task_name, sizeof thread->whole_name);
    }
    capture_complete_name(record, thread);
}

void capture_describe(struct record *record, enum record_kind kind, struct thread *thread,
                      const ucontext_t *signal) {
    *record =
        (struct record){.kind = kind, .time = monotonic_ns(), .tid = thread ? thread->tid : current_tid()};
    if (thread) {
        record->context_id = LOAD_RELAXED(thread->tags.context_id);
        record->span = tag_slot_span(&thread->tags);
        record->name = LOAD_ORDERED(thread->name);
    }
    if (!record->name) name_by_kernel(record, thread, signal);
}

enum reason capture_stack(struct record *record, struct thread *thread, const ucontext_t *signal,
                          struct cpu_frame caller) {
    struct walk_hints no_hints = {0};
    struct walked_stack stack = stack_walk(&capture.walker, thread ? &thread->hints : &no_hints, signal,
                                           caller, record_frames(record));
    record->frame_count = stack.count;
    record->truncated = stack.truncated;
    if (stack.broken == BROKEN_UNKNOWN_CODE) wakeup_call(&capture.scout); // perhaps a new library
    if (capture.walker.java.layout && code_tables_nearly_full(&capture.code_tables))
        wakeup_call(&capture.rings.reader);
    return stack.broken;
}

void capture_end(struct ring_slot slot, size_t payload_size) {
    struct record *record = slot.record;
    if (record) {
        record->payload_size = (uint32_t)payload_size;
        record->size =
            (uint32_t)ALIGN_UP((size_t)(record_payload(record) - (uint8_t *)record) + payload_size, 8);
    }
    rings_give_back(&capture.rings, slot);
}
