// Puts a socket of its own in place of the agent's, and a file in place of the spool's, as a program may that
// closes all its descriptors. It works until its input ends, and fails if anyone has touched them by then.
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

// Among the numbers that the agent uses; -1 if there is none.
static int descriptor_of(const char *part) {
    for (int fd = 10; fd < 100; fd++) {
        char link[32], target[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, part)) return fd;
    }
    return -1;
}

int main(void) {
    int socket = descriptor_of("socket:"), ends[2], file = open("mine", O_RDWR | O_CREAT, 0600), spooled;
    if (socket < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || write(ends[1], "x", 1) != 1) return 2;
    while ((spooled = descriptor_of(".open")) < 0) continue;
    if (dup2(ends[0], socket) < 0 || dup2(file, spooled) < 0) return 2;
    puts("taken");
    fflush(stdout);
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) <= 0) continue;

    char byte;
    struct stat status;
    bool is_untouched = recv(socket, &byte, 1, MSG_DONTWAIT) == 1 &&
                        send(socket, &byte, 1, MSG_NOSIGNAL) == 1 && fstat(spooled, &status) == 0 &&
                        status.st_size == 0;
    return !is_untouched;
}
