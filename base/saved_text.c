#include "base/saved_text.h"

#include "base/utf8.h"

enum { BYTE_ORDER_MARK = 0xfeff };

enum saved_encoding saved_text_encoding(const void *bytes, size_t size) {
    if (size >= 2 && !memcmp(bytes, "\xff\xfe", 2)) return SAVED_UTF16_LE;
    return size >= 2 && !memcmp(bytes, "\xfe\xff", 2) ? SAVED_UTF16_BE : SAVED_UTF8;
}

static uint16_t unit_at(enum saved_encoding encoding, const uint8_t *bytes) {
    return encoding == SAVED_UTF16_LE ? bytes[0] | bytes[1] << 8 : bytes[0] << 8 | bytes[1];
}

void saved_text_put(struct buffer *out, enum saved_encoding encoding, const void *bytes, size_t size) {
    const uint8_t *text = bytes;
    if (encoding == SAVED_UTF8) {
        size_t mark = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
        if (size) utf8_put_repaired(out, text + mark, size - mark);
        return;
    }
    for (size_t at = 0; at + 2 <= size;) {
        uint16_t units[2] = {unit_at(encoding, text + at)};
        size_t count = (units[0] & 0xfc00) == 0xd800 && at + 4 <= size ? 2 : 1;
        if (count == 2) units[1] = unit_at(encoding, text + at + 2);
        if (at || units[0] != BYTE_ORDER_MARK) utf8_put_utf16(out, units, count);
        at += 2 * count;
    }
}
