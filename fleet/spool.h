// The folder through which recordings pass from agents to senders. Any number of each may share one.
//
// All its state is in the names of its files, so a kill at any moment leaves nothing to repair:
//
//   TIME-WRITER.open       an agent is writing it, or was when it was killed
//   TIME-WRITER.jfr        finished
//   TIME-WRITER+ROWS.jfr   finished, and so many of its rows have been sent
//
// Whoever writes or sends a file holds its flock. Functions return a negative errno on failure.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Where a sender leaves its messages once its agent has gone.
#define SPOOL_LOG "push.log"

// The name of a default spool is this, the user's id, a dash, and a hash of eight digits.
#define DEFAULT_SPOOL_PREFIX "contrail-spool-"

struct spool_file {
    int64_t time; // nanoseconds since 1970
    uint32_t writer;
    bool is_open;
    uint64_t rows_sent;
    int64_t size;
};

struct spool_name {
    char text[64];
};

struct spool_name spool_name(const struct spool_file *file);

// Each returns the folder's descriptor. Only a writer makes the folder, so that it is the owner.
int spool_open_to_write(const char *path, struct error *error);
int spool_open_to_send(const char *path, struct error *error);

// Fills `files` with struct spool_file, oldest first, and returns their number.
int spool_list(int folder, struct buffer *files);

// Each returns a descriptor that holds the lock. spool_claim gives -EWOULDBLOCK while another has it, and
// -ENOENT if the file has been renamed or removed.
int spool_create(int folder, const struct spool_file *file);
int spool_claim(int folder, const struct spool_file *file);

// Marks a file as finished.
int spool_finish(int folder, struct spool_file *file, uint64_t rows_sent);

int spool_remove(int folder, const struct spool_file *file);

// Removes the oldest files until the rest fit, and returns how many. One that is being written or sent stays.
int spool_trim(int folder, int64_t max_bytes);
