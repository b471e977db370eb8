#include "native/tasks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int tasks_for_each(void (*visit)(pid_t tid, void *argument), void *argument) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks) return -errno;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0) visit(tid, argument);
    }
    closedir(tasks);
    return 0;
}

int tasks_count(void) {
    struct stat status;
    return stat("/proc/self/task", &status) == 0 ? (int)status.st_nlink - 2 : -1;
}

bool task_exists(pid_t tid) {
    return syscall(SYS_tgkill, getpid(), tid, 0) == 0 || errno != ESRCH;
}

void task_name(pid_t tid, char name[TASK_NAME_SIZE]) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
    memset(name, 0, TASK_NAME_SIZE);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    ssize_t size = read(fd, name, TASK_NAME_SIZE);
    if (size > 0) name[size - 1] = '\0'; // the kernel adds a newline
    close(fd);
}
