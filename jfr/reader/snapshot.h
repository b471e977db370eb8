// Reads Pyroscope's LabelsSnapshot, which gives labels to the context ids of a recording.
#pragma once

#include "base/arena.h"
#include "base/id_map.h"
#include "jfr/labels_snapshot.h"

// A zeroed struct is an empty snapshot.
struct snapshot {
    struct id_map strings, contexts;
    struct arena arena;
};

struct snapshot_context {
    size_t count;
    struct snapshot_label labels[];
};

// Adds the entries of a message. Returns 0, -EINVAL if it is not a LabelsSnapshot, or -ENOMEM.
int snapshot_read(struct snapshot *snapshot, const void *bytes, size_t size);

// Each adds or replaces an entry, and returns false when memory runs out.
bool snapshot_set_string(struct snapshot *snapshot, uint64_t id, const void *text, size_t size);
bool snapshot_set_context(struct snapshot *snapshot, uint64_t id, const struct snapshot_label *labels,
                          size_t count);

// Each gives NULL for an unknown id. The result lasts as long as the snapshot, even if it is replaced.
static inline const char *snapshot_string(const struct snapshot *snapshot, uint64_t id) {
    return (const char *)(uintptr_t)id_map_get(&snapshot->strings, id);
}
static inline const struct snapshot_context *snapshot_context(const struct snapshot *snapshot, uint64_t id) {
    return (const struct snapshot_context *)(uintptr_t)id_map_get(&snapshot->contexts, id);
}

// Leaves an empty snapshot.
void snapshot_free(struct snapshot *snapshot);
