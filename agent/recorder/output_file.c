#include "agent/recorder/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int refuse_output_file(const char *option, const char *path, int code, const char *cause,
                       struct error *error) {
    return fail(error, code,
                "Could not open output file %s: %s. %s takes the path of a file that this process can write",
                path, cause, option);
}

int open_output_file(const char *option, const char *path, bool truncate, struct error *error) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0) return refuse_output_file(option, path, errno, strerror(errno), error);
    struct stat status;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    int result = 0;
    // Child processes inherit JAVA_TOOL_OPTIONS and LD_PRELOAD, and with them the name of the file.
    if (is_regular && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        result = fail(error, EBUSY,
                      "Could not open output file %s: another recording is writing it. Put %%p in %s, "
                      "so that each process has its own",
                      path, option);
    else if (is_regular && truncate && ftruncate(fd, 0) != 0)
        result = refuse_output_file(option, path, errno, strerror(errno), error);
    if (result) close(fd);
    return result ? result : fd;
}

void close_output_file(int fd) {
    flock(fd, LOCK_UN); // a forked child may have a copy of the descriptor
    close(fd);
}
