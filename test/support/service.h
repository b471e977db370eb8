// A JVM to attach to, and what the tests ask of asprof and of its recordings.
#pragma once

#include "support/files.h"
#include "support/jdk.h"
#include "support/process.h"
#include "support/recording.h"

#include <algorithm>
#include <filesystem>
#include <gmock/gmock.h>
#include <unistd.h>

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline Command service_command(const Jdk &jdk, const Command &options = {},
                               const std::string &classes = build_path("test/classes/attach_classes")) {
    return Command{jdk.tool("java")} + options + Command{"-cp", classes, "Service"};
}

// Service.java, or anything else that prints "ready".
class Service : public Process {
  public:
    explicit Service(const Command &command, const Launch &launch = {}) : Process(command, launch) {
        if (!wait_for_output("ready\n"))
            throw std::runtime_error("the service did not start\n" + out() + err());
    }

    // A JVM that is killed leaves its socket and its counters in /tmp.
    ~Service() {
        try {
            wait(10);
        } catch (const std::runtime_error &error) {
            ADD_FAILURE() << error.what();
        }
    }

    std::string id() const { return std::to_string(pid()); }
};

inline Command asprof_command(const Command &arguments) {
    return Command{build_path("bin/asprof")} + arguments;
}

inline Outcome asprof(const Command &arguments, const Launch &launch = {}) {
    return run(asprof_command(arguments), launch);
}

MATCHER(Succeeds, "") {
    return arg.status == 0;
}

MATCHER_P2(Exits, status, text, "") {
    return arg.status == status && arg.err.find(text) != std::string::npos;
}

MATCHER(IsPageOfTheWorker, "") {
    return arg.find("</html>") != std::string::npos && arg.find("descend") != std::string::npos;
}

inline long metric(const std::string &pid, const std::string &name) {
    std::string lines = "\n" + asprof({"metrics", pid}).out;
    size_t at = lines.find("\n" + name + " ");
    return at == std::string::npos ? -1 : std::stol(lines.substr(at + name.size() + 2));
}

// Samples follow CPU time, so on a busy machine it waits for as long as they keep coming.
inline void wait_for_samples(const std::string &pid, long more = 20) {
    long count = std::max(metric(pid, "samples_total"), 0L);
    for (const long wanted = count + more; count < wanted;) {
        const long before = count;
        usleep(5000);
        ASSERT_TRUE(eventually([&] { return (count = metric(pid, "samples_total")) > before; }, 30));
    }
}

// The worker began before the profiler, and must have its whole name and its whole stack.
inline void expect_worker_in(const std::string &file) {
    std::string root = ";java.lang.Thread.run;", descent;
    for (int depth = 0; depth < 20; depth++) descent += "Service.descend;";
    Recording recording = read_recording(file);
    EXPECT_GT(recording.count_with("Service.burn"), 0U) << file;
    for (const Event &sample : recording.samples) {
        if (!sample.stack->has("Service.burn")) continue;
        ASSERT_EQ(sample.thread(), "a worker that was here before the profiler");
        ASSERT_THAT(sample.stack->text, HasSubstr(root));
        ASSERT_THAT(sample.stack->text, HasSubstr("Service.lambda$main$0;" + descent + "Service.burn;"));
    }
}
