#include "agent/support/log.h"

#include "agent/support/agent_fd.h"
#include "native/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct log_target {
    int fd;
    bool is_file;
    enum log_level level;
    struct file_identity identity;
};

static struct {
    pthread_mutex_t mutex;
    struct log_target lasting, command;
    bool in_command;
    bool shares_messages; // the command's go to the lasting log, though its reply does not
} logs = {.mutex = PTHREAD_MUTEX_INITIALIZER, .lasting = {STDOUT_FILENO, .level = LOG_INFO}};

int log_begin_command(const char *path, enum log_level level, bool follows_start, struct error *error) {
    if (level == LOG_UNSET) level = follows_start ? logs.lasting.level : LOG_INFO;
    struct log_target target = {STDOUT_FILENO, .level = level};
    int result = 0;
    if (path && strcmp(path, "stderr") == 0) {
        target.fd = STDERR_FILENO;
    } else if (path && strcmp(path, "stdout") != 0) {
        int fd = open_aside(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
        target.is_file = fd >= 0;
        if (target.is_file)
            target.fd = agent_fd_adopt(fd, &target.identity);
        else
            result =
                fail(error, errno, "Could not open log=%s: %s. It takes a writable file, stdout or stderr",
                     path, strerror(errno));
    }
    pthread_mutex_lock(&logs.mutex);
    logs.command = target;
    logs.in_command = true;
    logs.shares_messages = follows_start && !path;
    pthread_mutex_unlock(&logs.mutex);
    return result;
}

void log_end_command(bool keep) {
    pthread_mutex_lock(&logs.mutex);
    struct log_target done = keep ? logs.lasting : logs.command;
    if (keep) logs.lasting = logs.command;
    if (done.is_file && agent_fd_is_held(done.fd, &done.identity, NULL)) close(done.fd);
    logs.in_command = false;
    pthread_mutex_unlock(&logs.mutex);
}

bool log_command_has_file(void) {
    return logs.in_command && logs.command.is_file;
}

void log_command_to_stderr(void) {
    pthread_mutex_lock(&logs.mutex);
    logs.command.fd = STDERR_FILENO;
    pthread_mutex_unlock(&logs.mutex);
}

static void write_text(enum log_level level, const void *text, size_t size) {
    pthread_mutex_lock(&logs.mutex);
    bool is_shared = logs.shares_messages && level != LOG_NONE;
    struct log_target target = logs.in_command && !is_shared ? logs.command : logs.lasting;
    if (logs.in_command) target.level = logs.command.level;
    // asprof deletes its log once it has shown it. What happens later must not go unseen.
    struct stat status;
    agent_fds_begin_use();
    if (target.is_file && (!agent_fd_is_held(target.fd, &target.identity, &status) || status.st_nlink == 0))
        target.fd = STDERR_FILENO;
    if (level >= target.level) agent_fd_write(target.fd, text, size);
    agent_fds_end_use();
    pthread_mutex_unlock(&logs.mutex);
}

void log_message(enum log_level level, const char *format, ...) {
    static const char *const names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
    char line[sizeof(struct error) + 256];
    size_t size = (size_t)snprintf(line, sizeof line, "[%s] ", names[level]);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + size, sizeof line - size - 1, format, arguments);
    va_end(arguments);
    size = strlen(line);
    line[size++] = '\n';
    write_text(level, line, size);
}

void log_reply(const void *text, unsigned long size) {
    write_text(LOG_NONE, text, size);
}
