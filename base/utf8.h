// Valid UTF-8 out of whatever the JVM, the kernel or a user supplies.
#pragma once

#include "base/buffer.h"

bool utf8_is_valid(const void *bytes, size_t size);

// Appends one code point. A surrogate or a value past Unicode becomes U+FFFD.
void utf8_put_code_point(struct buffer *out, uint32_t code_point);

// Appends UTF-8, or the JVM's modified UTF-8, as valid UTF-8. Each broken byte becomes U+FFFD.
void utf8_put_repaired(struct buffer *out, const void *bytes, size_t size);

// Appends UTF-16. A lone surrogate becomes U+FFFD.
void utf8_put_utf16(struct buffer *out, const uint16_t *units, size_t count);
