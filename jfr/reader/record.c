#include "jfr/reader/record.h"

#include "base/input_limits.h"
#include "base/utf8.h"
#include "jfr/format.h"

static void read_utf16(struct jfr_cursor *cursor, struct buffer *out) {
    uint16_t units[256];
    size_t count = 0;
    for (uint64_t left = jfr_count(cursor); left && !cursor->failed; left--) {
        units[count++] = (uint16_t)jfr_varint(cursor);
        bool begins_pair = (units[count - 1] & 0xfc00) == 0xd800;
        if (left > 1 && count < COUNT_OF(units) - !begins_pair) continue;
        if (out) utf8_put_utf16(out, units, count);
        count = 0;
    }
}

bool jfr_string(struct jfr_cursor *cursor, struct buffer *out, uint64_t *key) {
    uint8_t tag = jfr_byte(cursor);
    if (tag == JFR_STRING_UTF8 || tag == JFR_STRING_LATIN1) {
        uint64_t size = jfr_count(cursor);
        const uint8_t *bytes = jfr_take(cursor, size);
        if (!out || !bytes) return true;
        if (tag == JFR_STRING_UTF8) utf8_put_repaired(out, bytes, size);
        for (size_t i = 0; tag == JFR_STRING_LATIN1 && i < size; i++) utf8_put_code_point(out, bytes[i]);
    } else if (tag == JFR_STRING_UTF16) {
        read_utf16(cursor, out);
    } else if (tag == JFR_STRING_POOLED) {
        *key = jfr_varint(cursor);
    } else if (tag > JFR_STRING_LATIN1) {
        jfr_fail(cursor);
    }
    return tag != JFR_STRING_POOLED;
}

static void skip_struct(struct jfr_cursor *cursor, const struct jfr_type *type, unsigned depth);

// A number's value or bits; 0 for anything else.
static uint64_t read_item(struct jfr_cursor *cursor, const struct jfr_type *type, enum jfr_encoding encoding,
                          unsigned depth) {
    uint64_t key;
    switch (encoding) {
    case JFR_AS_LONG: return jfr_varint(cursor);
    case JFR_AS_INT: return (int32_t)jfr_varint(cursor);
    case JFR_AS_BYTE: return jfr_byte(cursor);
    case JFR_AS_FLOAT: return jfr_big_endian(jfr_take(cursor, sizeof(float)), sizeof(float));
    case JFR_AS_DOUBLE: return jfr_big_endian(jfr_take(cursor, sizeof(double)), sizeof(double));
    case JFR_AS_STRING: jfr_string(cursor, NULL, &key); break;
    case JFR_AS_STRUCT: skip_struct(cursor, type, depth + 1); break;
    }
    return 0;
}

static uint64_t count_ends(uint64_t ends) {
    return (ends >> 7) * 0x0101010101010101 >> 56;
}

// Counts the bytes that end a number, eight at a time. Most of a recording's constants are frames.
static void skip_varints(struct jfr_cursor *cursor, uint64_t count) {
    const uint8_t *at = cursor->at;
    while (count >= 8 && cursor->end - at > 8) {
        // While each half of a word has an end, no number has a ninth byte, and no step need wait for the
        // last.
        uint64_t ends = ~jfr_word(at) & JFR_HIGH_BITS, last_ends = 0;
        for (; count >= 8 && cursor->end - at > 16 && (uint32_t)ends && ends >> 32;
             ends = ~jfr_word(at) & JFR_HIGH_BITS) {
            prefetch((const void *)((uintptr_t)at + 1024));
            count -= count_ends(last_ends = ends);
            at += 8;
        }
        if (last_ends) {
            at -= __builtin_clzll(last_ends) / 8;
        } else {
            count -= ends ? count_ends(ends) : 1;
            at += ends ? 8 - __builtin_clzll(ends) / 8 : 9;
        }
    }
    cursor->at = at;
    while (count-- && !cursor->failed) jfr_varint(cursor);
}

static void skip_field(struct jfr_cursor *cursor, const struct jfr_field *field, unsigned depth) {
    uint64_t left = field->array ? jfr_count(cursor) : 1;
    if (field->encoding == JFR_AS_STRUCT && field->type->only_varints)
        skip_varints(cursor, left * field->type->field_count);
    else
        for (; left && !cursor->failed; left--) read_item(cursor, field->type, field->encoding, depth);
}

static inline bool is_varint(const struct jfr_field *field) {
    return field->encoding <= JFR_AS_INT && !field->array;
}

static void skip_struct(struct jfr_cursor *cursor, const struct jfr_type *type, unsigned depth) {
    // Every value must take a byte, or an array of them could run for ever.
    if (depth > DEEPEST_VALUE || !type->field_count) jfr_fail(cursor);
    for (uint32_t i = 0; i < type->field_count && !cursor->failed; i++) {
        if (LIKELY(is_varint(&type->fields[i])))
            jfr_varint(cursor);
        else
            skip_field(cursor, &type->fields[i], depth);
    }
}

void jfr_skip(struct jfr_cursor *cursor, const struct jfr_type *type) {
    read_item(cursor, type, type->encoding, 0);
}

// A string, an array or an inline struct is kept as its offset in the chunk.
static uint64_t read_field(const struct jfr_chunk *chunk, struct jfr_cursor *cursor,
                           const struct jfr_field *field) {
    if (!field->array && field->encoding < JFR_AS_STRING)
        return read_item(cursor, field->type, field->encoding, 0);
    size_t offset = cursor->at - chunk->bytes;
    skip_field(cursor, field, 0);
    return offset;
}

bool jfr_decode_any(const struct jfr_chunk *chunk, const struct jfr_type *type, struct jfr_cursor *cursor,
                    struct jfr_record *record) {
    if (!type->field_count) jfr_fail(cursor);
    for (uint32_t i = 0; i < type->field_count && (i < JFR_NO_FIELD || !cursor->failed); i++)
        record->values[MIN(i, JFR_NO_FIELD)] = read_field(chunk, cursor, &type->fields[i]);
    record->values[JFR_NO_FIELD] = 0;
    return !cursor->failed;
}

static struct jfr_cursor cursor_at(const struct jfr_chunk *chunk, size_t offset) {
    return (struct jfr_cursor){chunk->bytes + offset, chunk->bytes + chunk->size, false};
}

bool jfr_decode_at(const struct jfr_chunk *chunk, const struct jfr_type *type, size_t offset,
                   struct jfr_record *record) {
    struct jfr_cursor cursor = cursor_at(chunk, offset);
    if (chunk->allowance < 0) return false;
    bool is_whole = jfr_decode(chunk, type, &cursor, record);
    jfr_spend(chunk, cursor.at - chunk->bytes - offset);
    return is_whole;
}

bool jfr_decode_next(const struct jfr_chunk *chunk, const struct jfr_type *type, struct jfr_cursor *cursor,
                     struct jfr_record *record) {
    struct jfr_cursor event = *cursor;
    if (!type || !jfr_take(cursor, jfr_varint(&event)) || event.at >= cursor->at) return false;
    event.end = cursor->at;
    return jfr_varint(&event) == type->id && jfr_decode(chunk, type, &event, record);
}

static size_t find_constant(const struct jfr_chunk *chunk, const struct jfr_type *type, uint64_t key) {
    return id_map_get(&chunk->contents[type->index].constants, key);
}

// Where the string or struct of a field is, or 0.
static size_t locate(const struct jfr_record *record, unsigned index) {
    const struct jfr_field *field = jfr_field_at(record->type, index);
    if (!field || field->array || field->type->encoding < JFR_AS_STRING) return 0;
    return field->pooled ? find_constant(record->chunk, field->type, record->values[index])
                         : record->values[index];
}

bool jfr_follow(const struct jfr_record *record, unsigned field, struct jfr_record *target) {
    size_t offset = locate(record, field);
    return offset && jfr_decode_at(record->chunk, record->type->fields[field].type, offset, target);
}

static bool put_field(const struct jfr_record *record, unsigned field, struct buffer *out, unsigned depth);

static bool put_value(const struct jfr_chunk *chunk, const struct jfr_type *type, size_t offset,
                      struct buffer *out, unsigned depth) {
    if (depth > DEEPEST_VALUE || chunk->allowance < 0) return false;
    if (type->encoding == JFR_AS_STRING) {
        struct jfr_cursor cursor = cursor_at(chunk, offset);
        uint64_t key;
        bool is_text = jfr_string(&cursor, out, &key);
        jfr_spend(chunk, cursor.at - chunk->bytes - offset);
        if (is_text) return true;
        offset = find_constant(chunk, type, key);
        return offset && put_value(chunk, type, offset, out, depth + 1);
    }
    struct jfr_record record;
    unsigned field = type->field_count == 1 ? 0 : jfr_field_named(type, "name");
    return jfr_decode_at(chunk, type, offset, &record) && put_field(&record, field, out, depth + 1);
}

static bool put_field(const struct jfr_record *record, unsigned field, struct buffer *out, unsigned depth) {
    size_t offset = locate(record, field);
    if (!offset) return !record->values[field];
    return put_value(record->chunk, record->type->fields[field].type, offset, out, depth);
}

bool jfr_text(const struct jfr_record *record, unsigned field, struct buffer *out) {
    return put_field(record, field, out, 0);
}

void jfr_payload(const struct jfr_record *record, unsigned field, struct buffer *out) {
    size_t offset = locate(record, field);
    struct jfr_cursor cursor = cursor_at(record->chunk, offset);
    if (offset && record->type->fields[field].encoding == JFR_AS_STRING &&
        jfr_byte(&cursor) == JFR_STRING_LATIN1) {
        uint64_t size = jfr_count(&cursor);
        buffer_put(out, cursor.at, size);
    } else {
        jfr_text(record, field, out);
    }
}

double jfr_real(const struct jfr_record *record, unsigned field) {
    const struct jfr_field *declared = jfr_field_at(record->type, field);
    union {
        uint64_t bits;
        double value;
    } wide = {record->values[field]};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits};
    if (declared && declared->encoding == JFR_AS_DOUBLE) return wide.value;
    return declared && declared->encoding == JFR_AS_FLOAT ? narrow.value : (double)(int64_t)wide.bits;
}

int64_t jfr_nanos(const struct jfr_record *record, unsigned field) {
    int64_t value = (int64_t)record->values[field], nanos;
    if (value <= 0) return 0;
    int64_t unit = record->type->fields[field].nanos_per_unit;
    if (!unit) return jfr_ticks_to_nanos(record->chunk, value);
    return __builtin_mul_overflow(value, unit, &nanos) || nanos >> 60 ? 0 : nanos;
}

uint64_t jfr_items(const struct jfr_record *record, unsigned field, struct jfr_cursor *items) {
    const struct jfr_field *declared = jfr_field_at(record->type, field);
    if (!declared || !declared->array || declared->encoding != JFR_AS_STRUCT) return 0;
    *items = cursor_at(record->chunk, record->values[field]);
    return jfr_count(items);
}

bool jfr_pool_has_text(const struct jfr_chunk *chunk, const struct jfr_type *type, const char *text) {
    const struct id_map *pool = &chunk->contents[type->index].constants;
    struct buffer value = {0};
    bool found = false;
    for (size_t i = 0; i < pool->capacity && !found; i++) {
        value.size = 0;
        found = pool->entries[i].value && put_value(chunk, type, pool->entries[i].value, &value, 0) &&
                !strcmp(buffer_text(&value), text);
    }
    buffer_free(&value);
    return found;
}
