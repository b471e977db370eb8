// A recording as the JDK's own reader sees it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Frame {
    std::string type_name; // with dots; for a native frame, its library
    std::string method, descriptor;
    int line, bci;
    std::string kind; // Interpreted, C1 compiled, JIT compiled, Inlined, Native, C++ or Kernel

    bool is_java() const { return kind != "Native" && kind != "C++" && kind != "Kernel"; }
    // java.lang.Thread.run, or for any other than a Java frame, the function alone.
    std::string name() const { return is_java() ? type_name + "." + method : method; }
};

struct Stack {
    bool truncated = false;
    std::vector<Frame> frames; // leaf first
    std::string text;          // ";root;...;leaf;"

    bool has(const std::string &name) const { return text.find(";" + name + ";") != std::string::npos; }
    std::string root() const { return frames.empty() ? "" : frames.back().name(); }
};

using Labels = std::map<std::string, std::string>;

struct Event {
    std::string type;
    int64_t time;                              // nanoseconds since the epoch
    std::map<std::string, std::string> fields; // a thread is "thread", "javaName", "javaId" and "tid"
    std::shared_ptr<const Stack> stack;        // never null, but it may be empty
    Labels labels;                             // of its context, as written before it
    std::string span_name;

    // Empty, or 0, for a field that is null or absent.
    std::string text(const std::string &field) const;
    int64_t number(const std::string &field) const;
    std::string thread() const { return text("thread"); }
};

struct Recording {
    std::vector<Event> samples, user_events, others;

    size_t count(const std::function<bool(const Event &)> &matches) const; // of samples
    size_t count_with(const std::string &frames) const;                    // such as "Outer.call;Inner.spin"
    size_t count_on(const std::string &thread) const;
    std::vector<Event> of_type(const std::string &type) const;
    std::string setting(const std::string &name) const;

    // The commonest stacks of some samples, for a failure's message.
    std::string describe(const std::function<bool(const Event &)> &matches) const;
};

// Throws if the JDK's reader refuses the file.
Recording read_recording(const std::string &path);

// The bytes of each chunk.
std::vector<std::string> chunks_of(const std::string &path);
