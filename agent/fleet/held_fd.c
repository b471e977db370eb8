#include "agent/fleet/held_fd.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_QUIET_NUMBER = 10 };

struct held_fd held_fd_take(int fd) {
    int moved = fd < FIRST_QUIET_NUMBER ? fcntl(fd, F_DUPFD_CLOEXEC, FIRST_QUIET_NUMBER) : -1;
    if (moved >= 0) {
        close(fd);
        fd = moved;
    }
    struct stat status = {0};
    fstat(fd, &status);
    return (struct held_fd){fd, status.st_dev, status.st_ino};
}

bool held_fd_is_ours(const struct held_fd *held) {
    struct stat status;
    return held->fd >= 0 && fstat(held->fd, &status) == 0 && status.st_dev == held->device &&
           status.st_ino == held->inode;
}

void held_fd_close(struct held_fd *held) {
    int fd = held_fd_is_ours(held) ? held->fd : -1;
    held->fd = -1; // first, since a child that is forked meanwhile closes it too
    if (fd >= 0) close(fd);
}
