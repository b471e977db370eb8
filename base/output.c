#include "base/output.h"

#include <errno.h>

enum { BATCH = 64 << 10 };

int output_flush(struct output *out) {
    if (out->buffer.failed) return -ENOMEM;
    if (out->sink && out->buffer.size) {
        if (!out->status) out->status = out->sink(out->data, out->buffer.data, out->buffer.size);
        out->buffer.size = 0;
    }
    return out->status;
}

void output_commit(struct output *out) {
    if (out->buffer.size >= BATCH) output_flush(out);
}

void output_put(struct output *out, const void *bytes, size_t size) {
    if (!out->sink || size < BATCH) {
        buffer_put(&out->buffer, bytes, size);
        output_commit(out);
    } else if (!output_flush(out)) {
        out->status = out->sink(out->data, bytes, size);
    }
}
