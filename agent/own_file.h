// The agent's files, in a process whose descriptors and signals belong to the program.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

// A program may close descriptors that it does not know, and get their numbers for files of its own.
struct file_identity {
    dev_t device;
    ino_t inode;
    int mark; // on the open file, since an inode's number can be used again
};

// For a descriptor that is held for long. Returns its new number, clear of those that programs take by name.
int own_file_adopt(int fd, struct file_identity *identity);

// Whether the descriptor is still that file's. `status` may be NULL.
bool own_file_is_held(int fd, const struct file_identity *identity, struct stat *status);

// The same, but a lost one is replaced by opening the path again, at its end. Failing that, it becomes -1.
bool own_file_recover(int *fd, struct file_identity *identity, const char *path, struct stat *status);

// Like file_write, but a pipe with no reader, or the limit on a file's size, raises no signal.
int own_file_write(int fd, const void *bytes, size_t size);
