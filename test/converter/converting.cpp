#include "converting.h"

#include <filesystem>
#include <sstream>

namespace {

constexpr int NEWEST_FOR_PEERS = 17;

std::string workload_classes() {
    return build_path("test/classes/converter_classes");
}

std::string without_suffixes(const std::string &stack) {
    std::string plain;
    for (const std::string &frame : split(stack, ';')) {
        bool has_suffix =
            frame.size() > 4 && frame.compare(frame.size() - 4, 2, "_[") == 0 && frame.back() == ']';
        plain += (plain.empty() ? "" : ";") + frame.substr(0, frame.size() - (has_suffix ? 4 : 0));
    }
    return plain;
}

} // namespace

Totals parse_collapsed(const std::string &text) {
    Totals totals;
    for (const std::string &line : split(text, '\n'))
        totals[without_suffixes(line.substr(0, line.rfind(' ')))] +=
            std::stoull(line.substr(line.rfind(' ')));
    return totals;
}

uint64_t sum_of(const Totals &totals) {
    uint64_t sum = 0;
    for (const auto &entry : totals) sum += entry.second;
    return sum;
}

double share_of(const Totals &totals, const std::string &key) {
    return totals.count(key) ? static_cast<double>(totals.at(key)) / sum_of(totals) : 0;
}

std::string public_recording(const std::string &name) {
    return source_path("../shared/recordings/" + name + ".gz");
}

bool has_public_recordings() {
    return std::filesystem::exists(public_recording("wall.jfr"));
}

std::string Converting::succeed(const Command &command) {
    Outcome outcome = run(command, {dir.path(), {"PATH=" + build_path("bin:") + getenv("PATH")}});
    EXPECT_EQ(outcome.status, 0) << testing::PrintToString(command) << "\n" << outcome;
    said = outcome.err;
    return outcome.out;
}

std::string Converting::shell(const std::string &script) {
    return succeed({"bash", "-e", "-o", "pipefail", "-c", script});
}

std::string Converting::jfrconv(const Command &arguments) {
    return succeed(Command{build_path("bin/jfrconv")} + arguments);
}

std::string Converting::refusal(const Command &arguments) {
    Outcome outcome = run(Command{build_path("bin/jfrconv")} + arguments, {dir.path()});
    EXPECT_EQ(outcome.status, 1) << testing::PrintToString(arguments) << "\n" << outcome;
    return outcome.err;
}

Totals Converting::collapsed(const Command &arguments) {
    return parse_collapsed(jfrconv(Command{"-o", "collapsed"} + arguments + Command{"-"}));
}

Totals Converting::roots(const Command &arguments, size_t depth) {
    Totals totals;
    for (const auto &[stack, value] : collapsed(arguments)) {
        size_t end = 0;
        for (size_t i = 0; i < depth && end != std::string::npos; i++) end = stack.find(';', end + 1);
        totals[stack.substr(0, end)] += value;
    }
    return totals;
}

void Converting::run_workload(const Jdk &jdk, const Command &options, const Command &arguments) {
    succeed(Command{jdk.tool("java"), "-Xmx256m", "-cp", workload_classes()} + options + Command{"Workload"} +
            arguments);
}

std::string Converting::async_profiler(const std::string &options) {
    return "-agentpath:" + async_profiler_library(dir.path()) + "=start,quiet," + options;
}

std::string Converting::contrail(const std::string &options) {
    return "-agentpath:" + build_path("lib/libcontrail.so") + "=start,quiet," + options;
}

std::string Converting::run_with_jar(const std::string &artifact, const Command &program) {
    Jdk jdk = all_jdks().front();
    for (const Jdk &later : all_jdks())
        if (later.version <= NEWEST_FOR_PEERS) jdk = later;
    std::string classes = workload_classes() + ":" + outside_jar(artifact) + ":.";
    succeed({jdk.tool("javac"), "-Xlint:all,-path", "-Werror", "-cp", classes, "-d", ".",
             source_path("test/converter/peers/" + program[0] + ".java")});
    return succeed(Command{jdk.tool("java"), "-Xmx256m", "-Djava.io.tmpdir=" + dir.path(), "-cp", classes} +
                   program);
}

Totals Converting::counted_by(const Jdk &jdk, const std::string &file) {
    Totals counts;
    for (const std::string &line : split(succeed({jdk.tool("jfr"), "summary", file}), '\n')) {
        std::string type;
        uint64_t count = 0;
        if (std::istringstream(line) >> type >> count) counts[type] += count;
    }
    return counts;
}
