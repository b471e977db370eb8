#include "fleet/pairs.h"

#include "base/utf8.h"

#include <ctype.h>
#include <stdlib.h>

bool pairs_next(const struct buffer *pairs, struct pair *pair) {
    if (pairs->failed || !pairs->size) return false;
    const char *start = (const char *)pairs->data, *key = pair->key ? strchr(pair->value, '\0') + 1 : start;
    if (key == start + pairs->size) return false;
    *pair = (struct pair){key, strchr(key, '\0') + 1};
    return true;
}

const char *pairs_find(const struct buffer *pairs, const char *key) {
    for (struct pair pair = {0}; pairs_next(pairs, &pair);)
        if (!strcmp(pair.key, key)) return pair.value;
    return NULL;
}

// The JVM's UTF-8 has a second spelling of NUL, which would end the string early.
static void put_valid(struct buffer *out, const char *text) {
    size_t start = out->size;
    utf8_put_repaired(out, text, strlen(text));
    for (size_t i = start; i < out->size; i++)
        if (!out->data[i]) out->data[i] = '?';
    buffer_put_byte(out, '\0');
}

void pairs_add(struct buffer *pairs, const char *key, const char *value) {
    if (pairs_find(pairs, key)) return;
    put_valid(pairs, key);
    put_valid(pairs, value);
}

static bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static void put_trimmed(struct buffer *out, const char *start, const char *end, bool is_encoded) {
    while (start < end && is_blank(*start)) start++;
    while (start < end && is_blank(end[-1])) end--;
    out->size = 0;
    for (; start < end; start++) {
        bool has_digits = end - start > 2 && isxdigit((uint8_t)start[1]) && isxdigit((uint8_t)start[2]);
        long escaped =
            is_encoded && *start == '%' && has_digits ? strtol((char[]){start[1], start[2], 0}, NULL, 16) : 0;
        buffer_put_byte(out, (uint8_t)(escaped ? escaped : *start));
        if (escaped) start += 2;
    }
}

bool pairs_parse(struct buffer *pairs, const char *text, size_t size, bool is_encoded) {
    struct buffer key = {0}, value = {0};
    bool is_whole = true;
    for (const char *item = text, *last = text + size, *end; item < last; item = end + 1) {
        end = memchr(item, ',', last - item);
        if (!end) end = last;
        const char *equals = memchr(item, '=', end - item);
        put_trimmed(&key, item, equals ? equals : end, false);
        if (equals && key.size) {
            put_trimmed(&value, equals + 1, end, is_encoded);
            pairs_add(pairs, buffer_text(&key), buffer_text(&value));
        } else if (equals || key.size) {
            is_whole = false;
        }
    }
    pairs->failed |= key.failed || value.failed;
    buffer_free(&key);
    buffer_free(&value);
    return is_whole;
}
