#include "agent/capture.h"

bool capture_submit(const struct record *record) {
    struct ring_slot slot = capture_begin(NULL);
    if (slot.record) memcpy(slot.record, record, record->size);
    capture_end(slot, record->payload_size);
    return slot.record;
}

void capture_unsampled(struct thread *thread, enum record_kind kind, int64_t samples, enum reason reason) {
    if (samples <= 0) return;
    struct ring_slot slot = capture_begin(NULL);
    struct record *record = slot.record;
    capture_count(record, samples, NO_REASON);
    if (record) {
        *record = (struct record){
            .kind = kind, .frame_count = 1, .time = monotonic_ns(), .tid = thread->tid, .name = thread->name};
        if (!record->name) task_name(thread->tid, record->task_name);
        capture_complete_name(record, thread);
        record_frames(record)[0] = make_frame(FRAME_REASON, reason);
        uint32_t count = (uint32_t)MIN(samples, UINT32_MAX);
        if (kind == RECORD_WALL)
            *(struct wall_part *)record_payload(record) = (struct wall_part){count, count, false};
        else
            *(struct cpu_part *)record_payload(record) = (struct cpu_part){count, 0};
    }
    capture_end(slot, kind == RECORD_WALL ? sizeof(struct wall_part) : sizeof(struct cpu_part));
}

size_t capture_class_name(jvmtiEnv *jvmti, jclass of, char name[LONGEST_CLASS_NAME]) {
    char *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, of, &signature, NULL);
    bool is_plain = signature && *signature == 'L'; // "Ljava/lang/String;", and not an array
    size_t size = signature ? MIN(strlen(signature) - 2 * is_plain, LONGEST_CLASS_NAME - 1) : 0;
    if (size) memcpy(name, signature + is_plain, size);
    name[size] = '\0';
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return size + 1;
}
