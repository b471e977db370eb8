// Text as editors and shells save it: UTF-8 or UTF-16, with or without a byte order mark.
#pragma once

#include "base/buffer.h"

enum saved_encoding { SAVED_UTF8, SAVED_UTF16_LE, SAVED_UTF16_BE };

// From the first bytes of a file.
enum saved_encoding saved_text_encoding(const void *bytes, size_t size);

// Appends whole characters as valid UTF-8, without a byte order mark at their start.
void saved_text_put(struct buffer *out, enum saved_encoding encoding, const void *bytes, size_t size);
