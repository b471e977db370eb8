#include "base/outstream.h"

#include <errno.h>

enum { BATCH = 64 << 10 };

int outstream_flush(struct outstream *out) {
    if (out->buffer.failed) return -ENOMEM;
    if (out->sink && out->buffer.size) {
        if (!out->status) out->status = out->sink(out->data, out->buffer.data, out->buffer.size);
        out->buffer.size = 0;
    }
    return out->status;
}

void outstream_commit(struct outstream *out) {
    if (out->buffer.size >= BATCH) outstream_flush(out);
}

void outstream_put(struct outstream *out, const void *bytes, size_t size) {
    if (!out->sink || size < BATCH) {
        buffer_put(&out->buffer, bytes, size);
        outstream_commit(out);
    } else if (!outstream_flush(out)) {
        out->status = out->sink(out->data, bytes, size);
    }
}
