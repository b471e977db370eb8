// The outputs other than JFR. Finished chunks are folded into a running profile, each once.
#pragma once

#include "agent/options.h"
#include "agent/recorder/archive.h"

struct reports {
    struct report *running;
    size_t folded; // the archive's oldest chunks that it holds
};

// Folds the chunks before index `end`.
int reports_fold(struct reports *reports, const struct archive *archive, size_t end, struct error *error);

// Appends a report of all that has been folded, in the format that the options ask for.
int reports_write(struct reports *reports, const struct options *started, const struct options *options,
                  struct buffer *out, struct error *error);

size_t reports_memory(const struct reports *reports);

// Forgets all that has been folded.
void reports_reset(struct reports *reports);
