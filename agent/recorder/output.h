// Where a recording goes: its files, their turnover, what is kept of the past, and dumps.
#pragma once

#include "agent/recorder/reports.h"
#include "agent/reply.h"

struct output {
    const struct options *options; // of the start; NULL before the first
    char *path;                    // of `file=`, with its patterns filled in
    struct archive archive;
    struct reports reports;
    struct labels_file {
        int fd;
        char *path; // to open it again
        struct file_identity identity;
    } labels;
    unsigned sequence;      // for %n; it counts on from one recording to the next
    unsigned continuations; // files begun because the keys ran short
    bool has_lost_chunks;   // from the temporary file, though the reports have them
    bool has_forgotten;     // chunks that maxage or maxsize do not keep
};

#define NO_OUTPUT                                                                                            \
    { .archive.file.fd = -1, .labels.fd = -1 }

// Opens the files, and the first chunk. After a failure, the last recording can still be dumped.
int output_open(struct output *output, const struct options *options, struct jfr_time now,
                struct error *error);

// Goes on with the last recording if its output is the same, and is output_open otherwise.
int output_resume(struct output *output, const struct options *options, struct jfr_time now,
                  struct error *error);

int output_write_labels(struct output *output, const struct buffer *entries, struct error *error);

// The size and the age at which a chunk ends.
int64_t output_chunk_size(const struct output *output);
int64_t output_chunk_time(const struct output *output);

// The rest needs every chunk to be finished.

// Drops what is too old or too much. Unless `exactly`, it waits until that is worth a copy of the rest.
int output_prune(struct output *output, int64_t ticks, bool exactly, struct error *error);

// Closes the files. They stay readable for dumps.
int output_close(struct output *output, struct error *error);

// Writes what the start asked for, if that is not JFR.
int output_write_final(struct output *output, struct error *error);

// Writes what a `dump` or a `stop` asks for.
int output_dump(struct output *output, const struct options *request, struct reply *reply);

// Sends text to a request's file, or else to the reply.
int output_deliver(struct output *output, const struct options *request, const struct buffer *text,
                   struct reply *reply);
