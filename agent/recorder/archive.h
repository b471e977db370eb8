// The file that holds a recording's chunks, and forgets the oldest when asked to.
//
// It is the user's JFR file, or an unlinked temporary one if the output is something else. Functions that
// take an error give a message for the user.
#pragma once

#include "agent/own_file.h"
#include "base/error.h"
#include "jfr/chunk_file.h"

struct finished_chunk {
    int64_t start, size;
    int64_t end_ticks;
};

struct archive {
    struct jfr_file file; // its fd is -1 while the user's file is closed
    char *path;           // NULL for a temporary file
    struct buffer chunks; // of struct finished_chunk, oldest first
    struct file_identity identity;
    int64_t foreign_size; // of the JDK's chunks, which follow the last of ours
    bool has_open_chunk;
    // What others have done to the user's file.
    bool is_deleted, is_cut;
};

// `path` is NULL for a temporary file. The first chunk is open afterwards.
int archive_create(struct archive *archive, const char *path, struct jfr_time now, struct error *error);

int archive_begin_chunk(struct archive *archive, struct jfr_time now);

// Like jfr_file_commit. Here and below, -EBADF means that the program has closed the file for good.
int archive_commit(struct archive *archive, struct jfr_batch *batch, int64_t ticks);

// Notes that the open chunk has had its last commit.
void archive_finish_chunk(struct archive *archive, int64_t ticks);

static inline size_t archive_chunk_count(const struct archive *archive) {
    return archive->chunks.size / sizeof(struct finished_chunk);
}

static inline struct finished_chunk *archive_chunk(const struct archive *archive, size_t index) {
    return (struct finished_chunk *)archive->chunks.data + index;
}

// The rest needs every chunk to be finished.

// How many of the oldest chunks end before a time or exceed a size. The newest is never among them.
size_t archive_count_expired(const struct archive *archive, int64_t oldest_ticks, int64_t most_bytes);

// Replaces the file, in one step, with one that lacks the oldest chunks.
int archive_drop_oldest(struct archive *archive, size_t count);

int archive_copy(const struct archive *archive, const char *path, struct error *error);

// A whole chunk, with its true size in its header.
int archive_read_chunk(const struct archive *archive, size_t index, struct buffer *bytes);

bool archive_is_at(const struct archive *archive, const char *path);

// Cuts off the free space, and closes a user's file. archive_reopen makes it usable again, if it is
// unchanged.
int archive_close(struct archive *archive);
int archive_reopen(struct archive *archive, struct error *error);

// Adds another recorder's file to a user's file that is closed. -ENODATA if it is empty.
int archive_append_foreign(struct archive *archive, const char *path, struct error *error);

void archive_free(struct archive *archive);
