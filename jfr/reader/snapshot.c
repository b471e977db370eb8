#include "jfr/reader/snapshot.h"

#include "base/utf8.h"
#include "jfr/reader/cursor.h"

#include <errno.h>

// Field numbers, shifted and joined to their wire types.
enum {
    TAG_CONTEXTS = 1 << 3 | 2,
    TAG_STRINGS = 2 << 3 | 2,
    TAG_LABELS = 1 << 3 | 2,
    TAG_KEY = 1 << 3,
    TAG_NUMBER_VALUE = 2 << 3,
    TAG_BYTES_VALUE = 2 << 3 | 2,
};

struct entry {
    uint64_t key, number;
    struct jfr_cursor bytes;
};

// Unlike JFR's, these take up to ten bytes.
static uint64_t read_varint(struct jfr_cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = jfr_byte(cursor);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    jfr_fail(cursor);
    return 0;
}

static struct jfr_cursor read_bytes(struct jfr_cursor *cursor) {
    uint64_t size = read_varint(cursor);
    const uint8_t *bytes = jfr_take(cursor, size);
    return bytes ? (struct jfr_cursor){bytes, bytes + size, false} : *cursor;
}

static struct entry read_entry(struct jfr_cursor *parent) {
    struct jfr_cursor cursor = read_bytes(parent);
    struct entry entry = {.bytes = {cursor.at, cursor.at, false}};
    while (jfr_left(&cursor)) {
        switch (read_varint(&cursor)) {
        case TAG_KEY: entry.key = read_varint(&cursor); break;
        case TAG_NUMBER_VALUE: entry.number = read_varint(&cursor); break;
        case TAG_BYTES_VALUE: entry.bytes = read_bytes(&cursor); break;
        default: jfr_fail(&cursor);
        }
    }
    if (cursor.failed) jfr_fail(parent);
    return entry;
}

static void read_labels(struct jfr_cursor *cursor, struct buffer *labels) {
    while (jfr_left(cursor)) {
        if (read_varint(cursor) != TAG_LABELS) jfr_fail(cursor);
        struct entry entry = read_entry(cursor);
        struct snapshot_label label = {(int64_t)entry.key, (int64_t)entry.number};
        buffer_put(labels, &label, sizeof label);
    }
}

int snapshot_read(struct snapshot *snapshot, const void *bytes, size_t size) {
    if (!size) return 0;
    struct jfr_cursor cursor = {bytes, (const uint8_t *)bytes + size, false};
    struct buffer value = {0};
    bool stored = true;
    while (stored && jfr_left(&cursor)) {
        uint64_t tag = read_varint(&cursor);
        struct entry entry = read_entry(&cursor);
        value.size = 0;
        if (tag == TAG_STRINGS) {
            utf8_put_repaired(&value, entry.bytes.at, jfr_left(&entry.bytes));
            stored = snapshot_set_string(snapshot, entry.key, value.data, value.size);
        } else if (tag == TAG_CONTEXTS) {
            read_labels(&entry.bytes, &value);
            const struct snapshot_label *labels = (const struct snapshot_label *)value.data;
            stored = snapshot_set_context(snapshot, entry.key, labels, value.size / sizeof *labels);
        }
        if (entry.bytes.failed || (tag != TAG_STRINGS && tag != TAG_CONTEXTS)) jfr_fail(&cursor);
        stored &= !value.failed;
    }
    buffer_free(&value);
    return !stored ? -ENOMEM : cursor.failed ? -EINVAL : 0;
}

bool snapshot_set_string(struct snapshot *snapshot, uint64_t id, const void *text, size_t size) {
    const char *copy = arena_copy(&snapshot->arena, text, size);
    return copy && id_map_put(&snapshot->strings, id, (uintptr_t)copy);
}

bool snapshot_set_context(struct snapshot *snapshot, uint64_t id, const struct snapshot_label *labels,
                          size_t count) {
    struct snapshot_context *context =
        arena_alloc(&snapshot->arena, sizeof *context + count * sizeof *labels);
    if (!context) return false;
    context->count = count;
    if (count) memcpy(context->labels, labels, count * sizeof *labels);
    return id_map_put(&snapshot->contexts, id, (uintptr_t)context);
}

void snapshot_free(struct snapshot *snapshot) {
    id_map_free(&snapshot->strings);
    id_map_free(&snapshot->contexts);
    arena_free(&snapshot->arena);
}
