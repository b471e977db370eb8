#include "agent/recorder/events.h"

#include "agent/sources/user.h"

enum { LARGE_BATCH = 1 << 18, LONGEST_TAGS = 2 + 5 * JFR_LONGEST_VARINT };

void events_begin_chunk(struct events *events, int64_t now) {
    jfr_add_fixed_constants(&events->chunk.batch);
    labels_begin_chunk(&events->labels, &events->chunk, now);
}

// The first two bytes make the rest look like a record to a reader that does not expect it.
static void put_tags(struct buffer *out, int64_t context_id, const struct span *span) {
    uint8_t *start = buffer_reserve(out, LONGEST_TAGS);
    if (!start) return;
    uint8_t *end = jfr_varint(jfr_varint(jfr_varint(start + 2, context_id), span->id), span->name);
    end = jfr_varint(jfr_varint(end, span->trace_hi), span->trace_lo);
    start[0] = (uint8_t)(end - start);
    start[1] = 0;
    out->size += end - start;
}

static void put_cpu_samples(struct events *events, const struct record *record, uint32_t thread,
                            int64_t context_id, void (*flush)(void)) {
    struct chunk *chunk = &events->chunk;
    const uint8_t *next = record_payload(record), *end = next + record->payload_size;
    while (next < end) {
        const struct cpu_part *part = (const struct cpu_part *)next;
        const uint64_t *kernel_frames = (const uint64_t *)(part + 1);
        next = (const uint8_t *)(kernel_frames + part->kernel_frame_count);
        if (!part->samples) continue;
        uint32_t stack = stacks_key(&events->stacks, chunk, record, kernel_frames, part->kernel_frame_count);
        for (uint32_t i = 0; i < part->samples; i++) {
            size_t event = chunk_begin_event(chunk, JFR_EXECUTION_SAMPLE, record->time);
            jfr_put_long(&chunk->batch.events, thread);
            jfr_put_long(&chunk->batch.events, stack);
            jfr_put_long(&chunk->batch.events, JFR_STATE_DEFAULT);
            put_tags(&chunk->batch.events, context_id, &record->span);
            chunk_end_event(chunk, event);
            if (UNLIKELY(chunk->batch.events.size > LARGE_BATCH)) flush();
        }
    }
}

// async-profiler's converter replaces a pool like this one at each checkpoint, so it is always written whole.
static void put_user_types(struct events *events) {
    struct jfr_new_constants *pool = &events->chunk.batch.pools[JFR_USER_EVENT_TYPE];
    pool->entries.size = pool->count = 0;
    events->user_types_written = LOAD_ACQUIRE(user_event_types.count);
    for (uint32_t key = 1; key <= events->user_types_written; key++)
        jfr_put_text(jfr_add_constant(&events->chunk.batch, JFR_USER_EVENT_TYPE, key),
                     name_list_get(&user_event_types, key));
}

static void put_user_event(struct events *events, const struct record *record, uint32_t thread,
                           int64_t context_id) {
    struct chunk *chunk = &events->chunk;
    if (record->user_key > events->user_types_written) put_user_types(events);
    uint32_t stack = stacks_key(&events->stacks, chunk, record, NULL, 0);
    size_t event = chunk_begin_event(chunk, JFR_USER_EVENT, record->time);
    jfr_put_long(&chunk->batch.events, thread);
    jfr_put_long(&chunk->batch.events, record->user_key);
    jfr_put_string(&chunk->batch.events, JFR_STRING_LATIN1, record_payload(record), record->payload_size);
    jfr_put_long(&chunk->batch.events, stack);
    put_tags(&chunk->batch.events, context_id, &record->span);
    chunk_end_event(chunk, event);
}

static void put_span(struct events *events, const struct record *record, uint32_t thread,
                     int64_t context_id) {
    struct chunk *chunk = &events->chunk;
    const struct span_times *times = (const struct span_times *)record_payload(record);
    const char *tag = (const char *)(times + 1);
    uint32_t tag_key = 0;
    if (record->payload_size > sizeof *times) {
        struct buffer *entry;
        tag_key = keyed_table_key(&events->span_tags, chunk, JFR_STRING, tag, strlen(tag), &entry);
        if (entry) jfr_put_text(entry, tag);
    }
    size_t event = chunk_begin_event(chunk, JFR_SPAN, times->start);
    jfr_put_long(&chunk->batch.events, times->end - times->start);
    jfr_put_long(&chunk->batch.events, thread);
    jfr_put_long(&chunk->batch.events, tag_key);
    put_tags(&chunk->batch.events, context_id, &record->span);
    chunk_end_event(chunk, event);
}

void events_put(struct events *events, const struct record *record, void (*flush)(void)) {
    uint32_t thread = thread_keys_get(&events->threads, &events->chunk, record);
    int64_t context_id = labels_resolve(&events->labels, &events->chunk, record);
    if (record->kind == RECORD_CPU)
        put_cpu_samples(events, record, thread, context_id, flush);
    else if (record->kind == RECORD_SPAN)
        put_span(events, record, thread, context_id);
    else
        put_user_event(events, record, thread, context_id);
    if (events_batch_size(events) > LARGE_BATCH) flush();
}

size_t events_batch_size(const struct events *events) {
    size_t size = events->chunk.batch.events.size;
    for (int pool = 0; pool < JFR_POOL_END; pool++) size += events->chunk.batch.pools[pool].entries.size;
    return size;
}

size_t events_memory(const struct events *events) {
    return stacks_memory(&events->stacks) + labels_memory(&events->labels) +
           intern_memory(&events->span_tags.table) +
           events->threads.in_chunk.capacity * sizeof(struct id_map_entry);
}

void events_end_chunk(struct events *events) {
    jfr_batch_free(&events->chunk.batch);
    stacks_clear(&events->stacks);
    id_map_free(&events->threads.in_chunk);
    labels_clear(&events->labels);
    intern_free(&events->span_tags.table);
    events->user_types_written = 0;
}

bool events_keys_run_short(const struct events *events) {
    enum { MOST_KEYS_OF_A_CHUNK = 1 << 24 }; // well above what the tables' budget allows
    for (int pool = 0; pool < JFR_POOL_END; pool++)
        if (events->chunk.last_keys[pool] > INT32_MAX - MOST_KEYS_OF_A_CHUNK) return true;
    return false;
}

void events_restart_keys(struct events *events) {
    memset(events->chunk.last_keys, 0, sizeof events->chunk.last_keys);
    id_map_free(&events->threads.first_names);
}
