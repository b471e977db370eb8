#include "support/process.h"

#include "support/files.h"

#include <chrono>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <ostream>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

int capture_file() {
    int fd = memfd_create("output", MFD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) != 0) throw std::runtime_error("cannot capture output");
    return fd;
}

std::string captured(int fd) {
    return read_file("/proc/self/fd/" + std::to_string(fd));
}

[[noreturn]] void become(const Command &command, const Launch &launch) {
    for (const std::string &variable : launch.environment) putenv(strdup(variable.c_str()));
    std::vector<char *> arguments;
    for (const std::string &argument : command) arguments.push_back(const_cast<char *>(argument.c_str()));
    arguments.push_back(nullptr);
    if (launch.directory.empty() || chdir(launch.directory.c_str()) == 0) {
        if (launch.in_child) launch.in_child();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(arguments[0], arguments.data());
    }
    perror(arguments[0]);
    _exit(127);
}

} // namespace

Command operator+(Command first, const Command &second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::ostream &operator<<(std::ostream &out, const Outcome &outcome) {
    return out << "status " << outcome.status << "\nstdout:\n"
               << outcome.out.substr(0, 4000) << "\nstderr:\n"
               << outcome.err.substr(0, 4000);
}

Process::Process(const Command &command, const Launch &launch) : out_(capture_file()), err_(capture_file()) {
    int input[2];
    if (pipe2(input, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
    pid_ = fork();
    if (pid_ < 0) throw std::runtime_error("cannot fork");
    if (pid_ == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(out_, STDOUT_FILENO);
        dup2(err_, STDERR_FILENO);
        become(command, launch);
    }
    close(input[0]);
    input_ = input[1];
}

Process::~Process() {
    if (!has_ended()) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
    for (int fd : {input_, out_, err_})
        if (fd >= 0) close(fd);
}

std::string Process::out() const {
    return captured(out_);
}

std::string Process::err() const {
    return captured(err_);
}

bool Process::has_ended() {
    int status;
    if (status_ < 0 && waitpid(pid_, &status, WNOHANG) == pid_)
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return status_ >= 0;
}

bool Process::wait_for_output(const std::string &text, double seconds) {
    auto printed = [&] { return out().find(text) != std::string::npos; };
    eventually([&] { return has_ended() || printed(); }, seconds);
    return printed();
}

void Process::send(const std::string &input) const {
    if (write(input_, input.data(), input.size()) != static_cast<ssize_t>(input.size()))
        throw std::runtime_error("the child does not take its input");
}

void Process::signal(int number) const {
    if (status_ < 0) kill(pid_, number);
}

Outcome Process::wait(double seconds) {
    if (input_ >= 0) close(input_);
    input_ = -1;
    if (!eventually([&] { return has_ended(); }, seconds))
        throw std::runtime_error("the child did not end in time\n" + out() + err());
    return {status_, out(), err()};
}

Outcome run(const Command &command, const Launch &launch) {
    return Process(command, launch).wait();
}

bool on_path(const std::string &program) {
    const char *path = getenv("PATH");
    for (std::string folder : split(path ? path : "", ':'))
        if (access(folder.append("/").append(program).c_str(), X_OK) == 0) return true;
    return false;
}

bool eventually(const std::function<bool()> &condition, double seconds) {
    auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
}
