// Writes Pyroscope's LabelsSnapshot, one map entry at a time.
//
// Entries may come in any order, so a file that grows by appending is a whole message at every step.
#pragma once

#include "base/buffer.h"

// Two string ids.
struct snapshot_label {
    int64_t key, value;
};

void labels_snapshot_put_string(struct buffer *out, int64_t id, const char *text, size_t size);
void labels_snapshot_put_context(struct buffer *out, int64_t id, const struct snapshot_label *labels,
                                 size_t count);
