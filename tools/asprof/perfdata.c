#include "perfdata.h"

struct prologue {
    uint8_t magic[4];
    uint8_t byte_order, major_version, minor_version, accessible;
    uint32_t used, overflow;
    uint64_t modified;
    uint32_t first_entry, entry_count;
};

// The offsets count from the start of the entry.
struct entry {
    uint32_t size, name_offset, vector_length;
    uint8_t type, flags, units, variability;
    uint32_t data_offset;
};

static const char *text_at(const uint8_t *entry, uint32_t size, uint32_t offset) {
    return offset < size && memchr(entry + offset, 0, size - offset) ? (const char *)entry + offset : NULL;
}

const char *perfdata_text(const struct buffer *data, const char *name) {
    struct prologue prologue;
    if (data->size < sizeof prologue) return NULL;
    memcpy(&prologue, data->data, sizeof prologue);
    if (memcmp(prologue.magic, "\xca\xfe\xc0\xc0", sizeof prologue.magic) != 0) return NULL;

    struct entry entry;
    for (size_t at = prologue.first_entry; at + sizeof entry <= data->size; at += entry.size) {
        memcpy(&entry, data->data + at, sizeof entry);
        if (entry.size < sizeof entry || entry.size > data->size - at) break;
        const char *found = text_at(data->data + at, entry.size, entry.name_offset);
        if (found && !strcmp(found, name)) return text_at(data->data + at, entry.size, entry.data_offset);
    }
    return NULL;
}
