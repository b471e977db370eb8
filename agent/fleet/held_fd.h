// A descriptor that the agent keeps open inside the program, which may close it and use its number again.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct held_fd {
    int fd; // -1 if there is none
    dev_t device;
    ino_t inode;
};

#define NO_HELD_FD                                                                                           \
    { .fd = -1 }

// Takes the descriptor over, and moves it past the standard streams and the numbers that shell scripts use.
struct held_fd held_fd_take(int fd);

bool held_fd_is_ours(const struct held_fd *held);

// Leaves alone a number that has become the program's.
void held_fd_close(struct held_fd *held);
