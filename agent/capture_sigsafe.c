#include "agent/capture.h"

#include <sys/prctl.h>

struct capture capture;

struct ring_slot capture_begin(struct thread *thread) {
    return rings_take(&capture.rings, thread ? &thread->ring : &(uint8_t){0});
}

void capture_describe(struct record *record, enum record_kind kind, const struct thread *thread) {
    *record =
        (struct record){.kind = kind, .time = monotonic_ns(), .tid = thread ? thread->tid : current_tid()};
    if (thread) {
        record->context_id = LOAD_RELAXED(thread->tags.context_id);
        record->span = tag_slot_span(&thread->tags);
        record->name = LOAD_ORDERED(thread->name);
    }
    if (!record->name) syscall(SYS_prctl, PR_GET_NAME, record->task_name, 0, 0, 0);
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
