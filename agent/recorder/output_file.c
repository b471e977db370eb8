#include "agent/recorder/output_file.h"

#include "agent/options/file_pattern.h"
#include "agent/recorder/post.h"
#include "agent/support/log.h"
#include "jfr/chunk_file.h"
#include "native/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int refuse_output_file(const char *option, const char *path, const char *cause, struct error *error) {
    return fail(error, FILE_REFUSED,
                "Could not open output file %s: %s. %s takes the path of a file that this process can write",
                path, cause, option);
}

static int lock(int fd, int kind, const char *option, const char *path, struct error *error) {
    if (flock(fd, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) return 0;
    return fail(error, FILE_IN_USE,
                "Could not open output file %s: another recording is writing it. Put %%p in %s, "
                "so that each process has its own",
                path, option);
}

// A pipe is not opened, since its reader would take the close for the end of the output.
int check_output_file(const char *option, const char *path, struct error *error) {
    if (is_url(path) && !strcmp(option, "file")) return post_check(error);
    struct stat status;
    int code;
    if (stat(path, &status) != 0) {
        code = errno;
        char folder[PATH_MAX];
        file_name_folder(path, folder);
        if (code == ENOENT) code = faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
    } else if (S_ISDIR(status.st_mode)) {
        code = EISDIR;
    } else {
        code = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? 0 : errno;
        int fd = code || !S_ISREG(status.st_mode) ? -1 : open_aside(path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
        int result = fd < 0 ? 0 : lock(fd, LOCK_SH, option, path, error);
        if (fd >= 0) close_output_file(fd);
        if (result) return result;
    }
    return code ? refuse_output_file(option, path, strerror(code), error) : 0;
}

static int open_locked(const char *option, const char *path, struct stat *status, struct error *error) {
    int fd = open_aside(path, O_RDWR | O_CREAT | O_NOCTTY);
    if (fd < 0) return refuse_output_file(option, path, strerror(errno), error);
    int result = fstat(fd, status) != 0     ? refuse_output_file(option, path, strerror(errno), error)
                 : S_ISREG(status->st_mode) ? lock(fd, LOCK_EX, option, path, error)
                                            : 0;
    if (result) close(fd);
    return result ? result : fd;
}

// When a program crashes again and again soon after its start, the first recording is the one that tells why.
static void keep_if_much_longer(const char *earlier, off_t new_size) {
    struct stat status;
    char *kept = stat(earlier, &status) == 0 && status.st_size / 2 >= new_size
                     ? file_name_extend(earlier, "long")
                     : NULL;
    if (kept && rename(earlier, kept) == 0) log_message(LOG_WARN, "%s is now %s", earlier, kept);
    free(kept);
}

// By the real path, so that a link stays one.
static bool move_aside(const char *path, off_t size) {
    char *real = realpath(path, NULL), *aside = real ? file_name_extend(real, "unfinished") : NULL;
    if (aside) keep_if_much_longer(aside, size);
    bool has_moved = aside && rename(real, aside) == 0;
    if (has_moved)
        log_message(LOG_WARN, "%s held a recording that was not finished. It is now %s", path, aside);
    else
        log_message(LOG_WARN,
                    "%s holds a recording that was not finished, and could not be moved: %s. It is replaced",
                    path, strerror(errno));
    free(aside);
    free(real);
    return has_moved;
}

int open_output_file(const char *option, const char *path, bool truncate, struct error *error) {
    struct stat status = {0};
    int fd = open_locked(option, path, &status, error);
    if (fd < 0 || !truncate || !S_ISREG(status.st_mode)) return fd;
    if (jfr_file_is_unfinished(fd) && move_aside(path, status.st_size)) {
        mode_t mode = status.st_mode & 0777;
        close_output_file(fd);
        if ((fd = open_locked(option, path, &status, error)) < 0) return fd;
        fchmod(fd, mode);
    }
    if (ftruncate(fd, 0) == 0) return fd;
    int result = refuse_output_file(option, path, strerror(errno), error);
    close_output_file(fd);
    return result;
}

void close_output_file(int fd) {
    flock(fd, LOCK_UN); // a forked child may have a copy of the descriptor
    close(fd);
}

bool is_plain_file(const char *path) {
    if (is_url(path)) return false;
    struct stat status;
    // /dev/stdout and its like may lead to a regular file.
    bool is_system = strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0;
    return (is_system ? lstat(path, &status) : stat(path, &status)) != 0 || S_ISREG(status.st_mode);
}
