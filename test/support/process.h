// Child processes for tests. No shell is involved.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <sys/types.h>
#include <vector>

using Command = std::vector<std::string>;

Command operator+(Command first, const Command &second);

struct Outcome {
    int status; // the exit code, or 128 + the signal
    std::string out, err;
};

std::ostream &operator<<(std::ostream &out, const Outcome &outcome);

struct Launch {
    std::string directory = {};
    std::vector<std::string> environment = {}; // NAME=VALUE, on top of the test's own
    std::function<void()> in_child = {};       // runs just before exec
};

// A running child. It is killed with the object, and with the test.
class Process {
  public:
    explicit Process(const Command &command, const Launch &launch = {});
    ~Process();
    Process(const Process &) = delete;
    Process &operator=(const Process &) = delete;

    pid_t pid() const { return pid_; }
    std::string out() const;
    std::string err() const;

    // False if the child ends, or the time passes, before its standard output holds the text.
    bool wait_for_output(const std::string &text, double seconds = 60);
    void send(const std::string &input) const;
    void signal(int number) const;

    // Closes the child's standard input and waits. Throws if the time passes first.
    Outcome wait(double seconds = 240);

  private:
    bool has_ended();

    pid_t pid_;
    int input_, out_, err_;
    int status_ = -1;
};

Outcome run(const Command &command, const Launch &launch = {});

bool on_path(const std::string &program);

// Polls until the condition holds. False if the time passes first.
bool eventually(const std::function<bool()> &condition, double seconds = 60);
