// Runs the programs in programs/ under the agent, in a folder of their own.
#pragma once

#include "support/files.h"
#include "support/jdk.h"
#include "support/process.h"
#include "support/recording.h"

#include <gmock/gmock.h>

// The host goes on after a command that the agent refuses, so its exit status proves no recording.
MATCHER(RanEveryCommand, "") {
    return arg.status == 0 && arg.out.find("error: ") == std::string::npos;
}

// Whether event=cpu gets perf events here.
bool perf_events_allowed();

class Profiled : public testing::Test {
  protected:
    // The agent gets "start,quiet,file=out.jfr," and then the options.
    Command java(const Jdk &jdk, const std::string &options, const Command &program) const;
    Command idle_java(const Jdk &jdk, const Command &program) const; // it starts the recording itself
    Command host(const Command &steps) const;

    // These expect the program to succeed.
    Outcome succeed(const Command &command, Launch launch = {}) const;
    Recording profile(const Command &command, const Launch &launch = {});

    // The number after a name in the output of the last profile().
    double printed(const std::string &name) const;

    TempDir dir;
    Outcome outcome{};
};

class ProfiledOnJdk : public Profiled, public testing::WithParamInterface<Jdk> {
  protected:
    Command java(const std::string &options, const Command &program) const {
        return Profiled::java(GetParam(), options, program);
    }
};
