// Lists of keys with their values, such as labels and headers. A list is a buffer of strings that end in NUL.
#pragma once

#include "base/buffer.h"

struct pair {
    const char *key, *value;
};

// Steps from a zeroed pair through the list. The strings last until the list changes.
bool pairs_next(const struct buffer *pairs, struct pair *pair);

// NULL if the key is absent.
const char *pairs_find(const struct buffer *pairs, const char *key);

// A key that the list has already keeps its value. Both become valid UTF-8.
void pairs_add(struct buffer *pairs, const char *key, const char *value);

// Adds "key=value,key=value", in which a value may be percent-encoded if `is_encoded`. False if an item was
// left out since it is not of that form.
bool pairs_parse(struct buffer *pairs, const char *text, size_t size, bool is_encoded);
