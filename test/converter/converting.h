// Runs jfrconv, and the programs that make recordings for it, in a folder of their own.
#pragma once

#include "support/files.h"
#include "support/jdk.h"
#include "support/process.h"
#include "support/shop.h"

#include <gmock/gmock.h>

using testing::HasSubstr;
using testing::Not;

// By stack, without the suffixes of its frames.
using Totals = std::map<std::string, uint64_t>;

Totals parse_collapsed(const std::string &text);
uint64_t sum_of(const Totals &totals);
double share_of(const Totals &totals, const std::string &key);

// A file of grafana/jfr-parser's test data, from a folder beside the project.
std::string public_recording(const std::string &name);
bool has_public_recordings();
#define REQUIRE_PUBLIC_RECORDINGS()                                                                          \
    if (!has_public_recordings()) GTEST_SKIP() << "the public recordings are not in ../shared/recordings"

#define REQUIRE_JAR(artifact) REQUIRE_OUTSIDE(!outside_jar(artifact).empty(), artifact)

class Converting : public testing::Test {
  protected:
    void save(const std::string &name, const std::string &content) const { write_file(dir / name, content); }

    // These expect success, give the standard output, and leave the standard error in `said`.
    std::string succeed(const Command &command);
    std::string shell(const std::string &script); // with jfrconv on the PATH
    std::string jfrconv(const Command &arguments);

    // Expects jfrconv to fail, and gives its message.
    std::string refusal(const Command &arguments);

    // The arguments end with the inputs.
    Totals collapsed(const Command &arguments);
    Totals roots(const Command &arguments, size_t depth = 1);
    uint64_t total(const Command &arguments) { return sum_of(collapsed(arguments)); }
    std::string summary(const Command &arguments) { return jfrconv(Command{"-o", "summary"} + arguments); }

    // The JVM's options, and then Workload's arguments.
    void run_workload(const Jdk &jdk, const Command &options, const Command &arguments);

    // The JVM's option that starts a profiler. async-profiler needs REQUIRE_JAR.
    std::string async_profiler(const std::string &options);
    static std::string contrail(const std::string &options);

    // Runs a program of peers/, with a peer's jar.
    std::string run_with_jar(const std::string &artifact, const Command &program);

    // What `jfr summary` says, by event type.
    Totals counted_by(const Jdk &jdk, const std::string &file);

    TempDir dir;
    std::string said;
};

class ConvertingOnJdk : public Converting, public testing::WithParamInterface<Jdk> {};
