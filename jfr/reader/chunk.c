// Opening a chunk indexes its records in one of two modes. The normal mode trusts each record's size. If that
// finds damage, the recovery mode starts again and accepts only records whose fields fill them exactly. After
// a bad record, it searches byte by byte for an offset at which several valid records follow each other.
//
// That search could take quadratic time, so `examined` and `claimed` limit it to a multiple of the chunk's
// size.
#include "jfr/reader/chunk.h"

#include "base/clock.h"
#include "base/input_limits.h"
#include "base/parallel.h"
#include "jfr/format.h"
#include "jfr/reader/value.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SPENT_FILLER_SIZE = 5,
    RECORDS_TO_TRUST = 8, // fewer in a row turn up by chance among constants
    PASSED_STEP = 2 << 20,
    // Testing an offset costs as much as the record there claims to be long. Once the tests have read the
    // chunk this many times over, only short records are recovered.
    MAX_PASSES = 16,
    SHORT_RECORD = 128,
    MAX_RARE_OF_A_TYPE = 4096,
    MAX_RARE = 1 << 16,
    LARGE_CHECKPOINT = 256 << 10,
};

#define MAX_TIME (INT64_C(1) << 62)
#define MAX_CHUNK_DURATION (NS_PER_SECOND * 86400 * 366)

struct run {
    size_t start, end;
};

struct head {
    uint64_t size, type_id;
    struct jfr_cursor fields; // ends with the record, or with the chunk if the record is cut
    bool whole;
};

static uint64_t header_field(const uint8_t *header, size_t offset) {
    return jfr_big_endian(header + offset, 8);
}

enum jfr_signature jfr_signature(const uint8_t *bytes, size_t size) {
    if (size < 8 || memcmp(bytes, JFR_MAGIC, sizeof JFR_MAGIC) != 0) return JFR_NOT_A_CHUNK;
    uint64_t major = jfr_big_endian(bytes + JFR_HEADER_MAJOR, 2);
    return major == 0 ? JFR_VERSION_0 : major <= 2 ? JFR_CHUNK : JFR_VERSION_UNKNOWN;
}

size_t jfr_find_chunk(const uint8_t *bytes, size_t size) {
    for (size_t at = 0; size - at >= JFR_HEADER_SIZE; at++) {
        const uint8_t *found = memmem(bytes + at, size - at, JFR_MAGIC, sizeof JFR_MAGIC);
        if (!found || size - (found - bytes) < JFR_HEADER_SIZE) break;
        at = found - bytes;
        // The JDK keeps copies of the header among its constants: a pool of one entry, a key and a length.
        bool is_copy = at >= 3 && found[-3] == 1 && found[-1] == JFR_HEADER_SIZE;
        if (!is_copy && jfr_signature(found, size - at) == JFR_CHUNK) return at;
    }
    return size;
}

size_t jfr_chunk_extent(const uint8_t *header) {
    uint64_t size = header_field(header, JFR_HEADER_CHUNK_SIZE);
    uint64_t metadata = header_field(header, JFR_HEADER_METADATA);
    return metadata >= JFR_HEADER_SIZE && metadata < size && size < MAX_TIME ? MIN(size, SIZE_MAX) : SIZE_MAX;
}

static NOINLINE struct head read_any_head(const struct jfr_chunk *chunk, size_t at) {
    struct head head = {.fields = {chunk->bytes + at, chunk->bytes + chunk->size, false}};
    head.size = jfr_varint(&head.fields);
    head.type_id = jfr_varint(&head.fields);
    if (UNLIKELY(head.size < (size_t)(head.fields.at - chunk->bytes) - at)) jfr_fail(&head.fields);
    head.whole = !head.fields.failed && head.size <= chunk->size - at;
    if (LIKELY(head.whole)) head.fields.end = chunk->bytes + at + head.size;
    return head;
}

// Nearly every record has a size of one byte, and a type of one or two.
static inline struct head read_head(const struct jfr_chunk *chunk, size_t at) {
    const uint8_t *bytes = chunk->bytes + at;
    prefetch((const void *)((uintptr_t)bytes + 2048)); // hardware prefetch stops at a page boundary
    if (UNLIKELY(chunk->size - at < 0x80 || bytes[0] >= 0x80 || bytes[0] < 3))
        return read_any_head(chunk, at);
    const uint8_t *end = bytes + bytes[0];
    if (LIKELY(bytes[1] < 0x80)) return (struct head){bytes[0], bytes[1], {bytes + 2, end, false}, true};
    if (bytes[2] >= 0x80) return read_any_head(chunk, at);
    return (struct head){bytes[0], (bytes[1] & 0x7f) | bytes[2] << 7, {bytes + 3, end, false}, true};
}

static inline void report_passed(const struct jfr_chunk *chunk, size_t *reported, size_t at) {
    if (LIKELY(at - *reported < PASSED_STEP)) return;
    if (chunk->passed) chunk->passed(chunk->passed_data, chunk->bytes + *reported, at - *reported);
    *reported = at;
}

static bool may_examine(const struct jfr_chunk *chunk, const struct head *head) {
    return jfr_left(&head->fields) <= SHORT_RECORD || chunk->examined / MAX_PASSES <= chunk->size;
}

static void note_examined(struct jfr_chunk *chunk, const uint8_t *start, const struct jfr_cursor *cursor) {
    if (cursor->at - start > SHORT_RECORD) chunk->examined += cursor->at - start;
}

// Returns the offset at which the valid part of a checkpoint ends, or 0 when memory runs out.
static size_t read_checkpoint(struct jfr_chunk *chunk, struct jfr_cursor cursor, bool keep) {
    const uint8_t *start = cursor.at, *valid = start;
    for (int i = 0; i < 3; i++)
        jfr_varint(&cursor); // time, duration and the offset of the previous checkpoint
    jfr_byte(&cursor);
    for (uint64_t pools = jfr_count(&cursor); pools && !cursor.failed; pools--) {
        const struct jfr_type *type = jfr_type_of(&chunk->metadata, jfr_varint(&cursor));
        uint64_t left = jfr_varint(&cursor);
        if (!type) jfr_fail(&cursor);
        if (!left && keep) chunk->has_empty_pool = true;
        struct id_map *constants = type && keep ? &chunk->contents[type->index].constants : NULL;
        if (constants && !constants->count) {
            chunk->contents[type->index].first_pool = cursor.at - chunk->bytes;
            chunk->contents[type->index].first_pool_count = left;
        }
        // A damaged count must not ask for more memory than the bytes could need.
        if (constants && left && left < jfr_left(&cursor) / 64 && !id_map_reserve(constants, left)) return 0;
        for (; left && type; left--) {
            uint64_t key = jfr_varint(&cursor);
            if (constants) id_map_prefetch(constants, key);
            size_t offset = cursor.at - chunk->bytes;
            jfr_skip(&cursor, type);
            if (cursor.failed) break;
            if (constants && !id_map_put(constants, key, offset)) return 0;
            valid = cursor.at;
        }
    }
    note_examined(chunk, start, &cursor);
    return (cursor.failed ? valid : cursor.at) - chunk->bytes;
}

// A record of type 0 is metadata, or a filler over space that the writer has set aside.
static bool is_metadata_or_filler(struct jfr_chunk *chunk, size_t at, const struct head *head) {
    if (head->fields.failed) return false;
    if (head->size == jfr_chunk_extent(chunk->bytes) - at) return true;
    if (!head->whole) return false;
    if (head->size == SPENT_FILLER_SIZE || at == header_field(chunk->bytes, JFR_HEADER_METADATA)) return true;
    struct jfr_metadata older = {0};
    if (!may_examine(chunk, head)) return false;
    int status = jfr_metadata_parse(&older, chunk->bytes + at, head->size, &chunk->examined);
    jfr_metadata_free(&older);
    return !status || status == -ENOMEM;
}

static bool fields_fill(struct jfr_chunk *chunk, struct head head, const struct jfr_type *type) {
    struct jfr_cursor fields = head.fields;
    if (!may_examine(chunk, &head)) return false;
    jfr_skip(&fields, type);
    note_examined(chunk, head.fields.at, &fields);
    return !fields.failed && !jfr_left(&fields);
}

static bool valid_records_follow(struct jfr_chunk *chunk, size_t at) {
    for (int left = RECORDS_TO_TRUST; left && at < chunk->size; left--) {
        struct head head = read_head(chunk, at);
        if (!head.whole) return false;
        if (head.type_id == JFR_METADATA) {
            if (!is_metadata_or_filler(chunk, at, &head)) return false;
            if (head.size > SPENT_FILLER_SIZE) return true;
        } else if (head.type_id == JFR_CHECKPOINT) {
            if (!may_examine(chunk, &head) || read_checkpoint(chunk, head.fields, false) != at + head.size)
                return false;
        } else {
            const struct jfr_type *type = jfr_type_of(&chunk->metadata, head.type_id);
            if (!type || type->encoding != JFR_AS_STRUCT || !fields_fill(chunk, head, type)) return false;
        }
        at += head.size;
    }
    return true;
}

static void forget_contents(struct jfr_chunk *chunk) {
    for (size_t i = 0; i < chunk->content_count; i++) id_map_free(&chunk->contents[i].constants);
    free(chunk->contents);
    chunk->contents = NULL;
    chunk->content_count = chunk->runs.size = 0;
    buffer_free(&chunk->rare);
}

static NOINLINE void list_as_rare(struct jfr_chunk *chunk, struct jfr_content *content, size_t at) {
    if (chunk->rare.size == MAX_RARE * sizeof at) return;
    buffer_put(&chunk->rare, &at, sizeof at);
    content->listed_count += !chunk->rare.failed;
}

// Some producers put all constants into one checkpoint at the end. Another core reads it into a copy of the
// chunk while this one indexes the events.
struct read_ahead {
    struct jfr_chunk copy;
    size_t at, end; // `at` is 0 if nothing is read ahead
    struct task *task;
};

static void read_last_checkpoint(void *data) {
    struct read_ahead *ahead = data;
    ahead->end = read_checkpoint(&ahead->copy, read_head(&ahead->copy, ahead->at).fields, true);
}

static void begin_read_ahead(const struct jfr_chunk *chunk, struct read_ahead *ahead) {
    uint64_t at = header_field(chunk->bytes, JFR_HEADER_LAST_CHECKPOINT);
    if (!parallel_is_on() || at < JFR_HEADER_SIZE || at >= chunk->size) return;
    struct head head = read_head(chunk, at);
    if (!head.whole || head.type_id != JFR_CHECKPOINT || head.size < LARGE_CHECKPOINT) return;
    ahead->copy = (struct jfr_chunk){.bytes = chunk->bytes, .size = chunk->size, .metadata = chunk->metadata};
    ahead->copy.contents = calloc(chunk->content_count, sizeof *chunk->contents);
    if (!ahead->copy.contents) return;
    ahead->copy.content_count = chunk->content_count;
    ahead->at = at;
    ahead->task = task_start(read_last_checkpoint, ahead);
}

static void end_read_ahead(struct read_ahead *ahead) {
    task_finish(ahead->task);
    forget_contents(&ahead->copy);
    *ahead = (struct read_ahead){0};
}

// As read_checkpoint. What was read ahead is of use only if no other checkpoint came before it.
static size_t index_checkpoint(struct jfr_chunk *chunk, size_t at, struct jfr_cursor fields,
                               struct read_ahead *ahead) {
    if (at != ahead->at) {
        if (ahead->at) end_read_ahead(ahead);
        return read_checkpoint(chunk, fields, true);
    }
    task_finish(ahead->task);
    ahead->task = NULL;
    for (size_t i = 0; i < chunk->content_count; i++) {
        struct jfr_content *from = &ahead->copy.contents[i], *to = &chunk->contents[i];
        to->constants = from->constants;
        to->first_pool = from->first_pool;
        to->first_pool_count = from->first_pool_count;
        from->constants = (struct id_map){0};
    }
    chunk->has_empty_pool |= ahead->copy.has_empty_pool;
    chunk->examined += ahead->copy.examined;
    return ahead->end;
}

// Indexes records from `*at` up to the first bad one, and moves `*at` past what was indexed.
static int index_run(struct jfr_chunk *chunk, size_t *at, bool recovering, struct read_ahead *ahead) {
    struct run run = {*at, *at};
    size_t next = *at, reported = *at;
    while (next < chunk->size) {
        struct head head = read_head(chunk, next);
        if (LIKELY(head.type_id > JFR_CHECKPOINT)) {
            const struct jfr_type *type = jfr_type_of(&chunk->metadata, head.type_id);
            if (!head.whole || !type || (recovering && !fields_fill(chunk, head, type))) break;
            struct jfr_content *content = &chunk->contents[type->index];
            if (!content->event_count++) content->first_event = next;
            if (UNLIKELY(content->event_count <= MAX_RARE_OF_A_TYPE)) list_as_rare(chunk, content, next);
            run.end = content->events_end = next + head.size;
        } else if (head.type_id == JFR_CHECKPOINT) {
            if (head.fields.failed || !may_examine(chunk, &head)) break;
            size_t end = index_checkpoint(chunk, next, head.fields, ahead);
            if (!end) return -ENOMEM;
            if (end != next + head.size) {
                if (recovering) next = end;
                break;
            }
        } else if (!is_metadata_or_filler(chunk, next, &head)) {
            break;
        } else if (!head.whole && next != header_field(chunk->bytes, JFR_HEADER_METADATA)) {
            chunk->unfinished = true; // cut in the filler, which held nothing
            chunk->missing_bytes = 0;
        }
        next += MIN(head.size, chunk->size - next);
        report_passed(chunk, &reported, next);
    }
    *at = next;
    buffer_put(&chunk->runs, &run, sizeof run);
    return chunk->runs.failed ? -ENOMEM : 0;
}

// Outside the recovery mode, returns -EINVAL at the first damage.
static int index_records(struct jfr_chunk *chunk, bool recovering) {
    forget_contents(chunk);
    chunk->contents = calloc(chunk->metadata.type_count, sizeof *chunk->contents);
    if (!chunk->contents) return -ENOMEM;
    chunk->content_count = chunk->metadata.type_count;
    struct read_ahead ahead = {0};
    if (!recovering) begin_read_ahead(chunk, &ahead);
    for (size_t at = JFR_HEADER_SIZE;;) {
        int status = index_run(chunk, &at, recovering, &ahead);
        if (ahead.at) end_read_ahead(&ahead);
        if (status || at == chunk->size) return status;
        if (!recovering) return -EINVAL;
        size_t reported = at;
        do {
            chunk->damaged_bytes++;
            report_passed(chunk, &reported, ++at);
        } while (!valid_records_follow(chunk, at));
    }
}

static int read_metadata_at(struct jfr_chunk *chunk, uint64_t at) {
    if (at < JFR_HEADER_SIZE || at >= chunk->size) return -EINVAL;
    int status = jfr_metadata_parse(&chunk->metadata, chunk->bytes + at, chunk->size - at, &chunk->examined);
    if (!status) chunk->metadata_reuses = 0;
    chunk->has_huge_metadata |= status == -E2BIG;
    return status == -E2BIG ? -EINVAL : status;
}

// The last valid metadata among the records, or else that of the previous chunk.
static int search_metadata(struct jfr_chunk *chunk) {
    bool may_reuse =
        chunk->continues && chunk->metadata.types && chunk->metadata_reuses < MAX_METADATA_REUSES;
    int status = may_reuse ? 0 : -EINVAL;
    chunk->metadata_reuses += may_reuse;
    for (size_t at = JFR_HEADER_SIZE, reported = 0; at < chunk->size;) {
        struct head head = read_head(chunk, at);
        if (!head.whole) break;
        int found = head.type_id == JFR_METADATA ? read_metadata_at(chunk, at) : -EINVAL;
        if (found == -ENOMEM) return found;
        if (!found) status = 0;
        at += head.size;
        report_passed(chunk, &reported, at);
    }
    return status;
}

static void extend_duration(void *data, const struct jfr_type *type, UNUSED const uint8_t *start,
                            struct jfr_cursor fields) {
    struct jfr_chunk *chunk = data;
    if (!type->field_count || strcmp(type->fields[0].name, "startTime") != 0) return;
    int64_t elapsed = jfr_time(chunk, jfr_varint(&fields)) - chunk->start_nanos;
    if (elapsed > chunk->duration && elapsed < MAX_CHUNK_DURATION) chunk->duration = elapsed;
}

// Ends the chunk where another begins, as when a cut file has been joined to the next.
static void end_at_next_chunk(struct jfr_chunk *chunk) {
    for (size_t at = JFR_HEADER_SIZE, reported = 0; at < chunk->size; at += PASSED_STEP) {
        report_passed(chunk, &reported, at);
        size_t size = MIN(chunk->size - at, PASSED_STEP + JFR_HEADER_SIZE);
        size_t found = jfr_find_chunk(chunk->bytes + at, size);
        if (found < size) chunk->size = at + found;
    }
}

static int salvage(struct jfr_chunk *chunk, size_t extent) {
    chunk->unfinished = extent == SIZE_MAX;
    chunk->missing_bytes = chunk->unfinished ? 0 : extent - chunk->size;
    int status = read_metadata_at(chunk, header_field(chunk->bytes, JFR_HEADER_METADATA));
    if (status == -EINVAL) {
        chunk->unfinished |= !chunk->missing_bytes;
        status = search_metadata(chunk);
    }
    if (status == -EINVAL) {
        forget_contents(chunk);
        chunk->damaged_bytes = chunk->size;
        return 0;
    }
    if (!status) status = index_records(chunk, true);
    if (!status && chunk->unfinished) jfr_chunk_visit(chunk, NULL, extend_duration, chunk);
    return status;
}

struct jfr_period jfr_chunk_period(const uint8_t *header) {
    int64_t start = MIN(header_field(header, JFR_HEADER_START_NANOS), MAX_TIME);
    uint64_t duration = header_field(header, JFR_HEADER_DURATION);
    return (struct jfr_period){start, start + (duration < MAX_CHUNK_DURATION ? (int64_t)duration : 0)};
}

static void read_header(struct jfr_chunk *chunk) {
    struct jfr_period period = jfr_chunk_period(chunk->bytes);
    chunk->continues =
        chunk->duration && llabs(period.start - chunk->start_nanos - chunk->duration) <= NS_PER_US;
    chunk->start_nanos = period.start;
    chunk->duration = period.end - period.start;
    chunk->start_ticks = header_field(chunk->bytes, JFR_HEADER_START_TICKS);
    uint64_t frequency = header_field(chunk->bytes, JFR_HEADER_TICKS_PER_SECOND);
    chunk->nanos_per_tick = frequency ? (double)NS_PER_SECOND / (double)frequency : 1;
}

int jfr_chunk_open(struct jfr_chunk *chunk, const uint8_t *bytes, size_t size) {
    size_t extent = jfr_chunk_extent(bytes);
    forget_contents(chunk);
    if (chunk->runs.failed) buffer_free(&chunk->runs);
    chunk->claimed -= MIN(chunk->claimed, chunk->size);
    chunk->bytes = bytes;
    chunk->size = MIN(size, extent);
    chunk->unfinished = chunk->has_empty_pool = chunk->has_huge_metadata = false;
    chunk->missing_bytes = chunk->damaged_bytes = chunk->examined = 0;
    read_header(chunk);

    // Otherwise each of many headers that claim the rest of the file would cause a walk over all of it.
    if (chunk->claimed) end_at_next_chunk(chunk);
    bool is_whole = chunk->size == extent;
    int status = is_whole ? read_metadata_at(chunk, header_field(bytes, JFR_HEADER_METADATA)) : -EINVAL;
    if (!status) status = index_records(chunk, false);
    if (status != -EINVAL) return status;
    if (is_whole) chunk->claimed = MAX(chunk->claimed, extent);
    end_at_next_chunk(chunk);
    return salvage(chunk, extent);
}

void jfr_chunk_free(struct jfr_chunk *chunk) {
    forget_contents(chunk);
    buffer_free(&chunk->runs);
    jfr_metadata_free(&chunk->metadata);
}

// Returns the record's size, or 0 if the file has changed since it was opened.
static inline size_t visit_at(const struct jfr_chunk *chunk, size_t at, const bool *wanted,
                              jfr_visitor *visit, void *data) {
    struct head head = read_head(chunk, at);
    if (!head.whole) return 0;
    const struct jfr_type *type = jfr_type_of(&chunk->metadata, head.type_id);
    if (head.type_id > JFR_CHECKPOINT && type && (!wanted || wanted[type->index]))
        visit(data, type, chunk->bytes + at, head.fields);
    return head.size;
}

static void visit_rare(const struct jfr_chunk *chunk, struct run span, const bool *wanted, jfr_visitor *visit,
                       void *data) {
    const size_t *offsets = (const size_t *)chunk->rare.data;
    for (size_t i = 0, reported = span.start; i < chunk->rare.size / sizeof *offsets && offsets[i] < span.end;
         i++) {
        if (offsets[i] < span.start) continue;
        visit_at(chunk, offsets[i], wanted, visit, data);
        report_passed(chunk, &reported, offsets[i]);
    }
}

void jfr_chunk_visit(const struct jfr_chunk *chunk, const bool *wanted, jfr_visitor *visit, void *data) {
    struct run span = {SIZE_MAX, 0};
    bool are_rare = true;
    for (size_t i = 0; i < chunk->content_count; i++) {
        if (!chunk->contents[i].event_count || (wanted && !wanted[i])) continue;
        span.start = MIN(span.start, chunk->contents[i].first_event);
        span.end = MAX(span.end, chunk->contents[i].events_end);
        are_rare &= chunk->contents[i].listed_count == chunk->contents[i].event_count;
    }
    if (are_rare) {
        visit_rare(chunk, span, wanted, visit, data);
        return;
    }
    const struct run *runs = (const struct run *)chunk->runs.data;
    for (size_t i = 0; i < chunk->runs.size / sizeof *runs; i++) {
        size_t at = MAX(runs[i].start, span.start), end = MIN(runs[i].end, span.end), reported = at;
        for (size_t size; at < end && (size = visit_at(chunk, at, wanted, visit, data));)
            report_passed(chunk, &reported, at += size);
    }
}

bool jfr_chunk_visit_types(const struct jfr_chunk *chunk, const struct jfr_type *const *types, size_t count,
                           jfr_visitor *visit, void *data) {
    bool *wanted = calloc(chunk->content_count, sizeof *wanted);
    if (!wanted) return false;
    for (size_t i = 0; i < count; i++)
        if (types[i]) wanted[types[i]->index] = true;
    jfr_chunk_visit(chunk, wanted, visit, data);
    free(wanted);
    return true;
}
