#include "jfr/labels_snapshot.h"

#include "base/protobuf.h"

enum { SNAPSHOT_CONTEXTS = 1, SNAPSHOT_STRINGS = 2, CONTEXT_LABELS = 1, MAP_KEY = 1, MAP_VALUE = 2 };

void labels_snapshot_put_string(struct buffer *out, int64_t id, const char *text, size_t size) {
    size_t entry = protobuf_begin(out, SNAPSHOT_STRINGS);
    protobuf_int(out, MAP_KEY, id);
    protobuf_bytes(out, MAP_VALUE, text, size);
    protobuf_end(out, entry);
}

void labels_snapshot_put_context(struct buffer *out, int64_t id, const struct snapshot_label *labels,
                                 size_t count) {
    size_t entry = protobuf_begin(out, SNAPSHOT_CONTEXTS);
    protobuf_int(out, MAP_KEY, id);
    size_t context = protobuf_begin(out, MAP_VALUE);
    for (size_t i = 0; i < count; i++) {
        size_t label = protobuf_begin(out, CONTEXT_LABELS);
        protobuf_int(out, MAP_KEY, labels[i].key);
        protobuf_int(out, MAP_VALUE, labels[i].value);
        protobuf_end(out, label);
    }
    protobuf_end(out, context);
    protobuf_end(out, entry);
}
