// One recording, ready to send. Any run of its rows makes a request, so it can be split at will.
//
// The order of the rows depends on the recording alone, so that another sender can go on from any of them.
#pragma once

#include "labels.h"

struct batch {
    struct profile profile;
    struct labelling labelling;
};

// Free the batch whatever the result.
int batch_load(struct batch *batch, const struct settings *settings, int fd, const char *name,
               struct error *error);

// Replaces the content of `request`. Returns 0 or -ENOMEM.
int batch_encode(const struct batch *batch, size_t first_row, size_t row_count, struct buffer *request);

void batch_free(struct batch *batch);
