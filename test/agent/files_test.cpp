#include "profiled_with_files.h"

#include <chrono>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <sys/resource.h>
#include <sys/stat.h>

using testing::HasSubstr;

namespace {

using Files = ProfiledWithFiles;

class Endings : public ProfiledOnJdk {
  protected:
    void expect_at_most_a_second_missing(const std::string &how, const Command &flags, int status) {
        Process jvm(java("interval=1ms,loglevel=error", flags + Command{"Endings", how}),
                    {.directory = dir.path()});
        ASSERT_TRUE(jvm.wait_for_output("ending"));
        int64_t end = std::stoll(jvm.out()) * 1000000;
        if (how == "kill") {
            end = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
            jvm.signal(SIGKILL);
        }
        Outcome ended = jvm.wait();
        EXPECT_EQ(ended.status, status) << ended;
        int64_t last = 0;
        for (const Event &sample : read_recording(dir / "out.jfr").samples)
            if (sample.stack->has("Endings.main;Natives.spin")) last = std::max(last, sample.time);
        EXPECT_LT(end - last, 1000000000) << how;
        EXPECT_EQ(run({GetParam().tool("jfr"), "summary", dir / "out.jfr"}).status, 0);
    }
};
ON_OLDEST_AND_NEWEST_JDK(Endings);

TEST_P(Endings, TheFileOpensAfterAKill) {
    expect_at_most_a_second_missing("kill", {}, 128 + SIGKILL);
}

TEST_P(Endings, TheFileOpensAfterACrashOrAnExit) {
    rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    expect_at_most_a_second_missing("crash", {"-XX:ErrorFile=crash.log"}, 128 + SIGABRT);
    EXPECT_THAT(read_file(dir / "crash.log"), HasSubstr("Java_Natives_crash")); // the JVM still got its fault
    if (GetParam().version != newest_jdk().version) return;
    expect_at_most_a_second_missing("memory", {"-Xmx32m", "-XX:+ExitOnOutOfMemoryError"}, 3);
    expect_at_most_a_second_missing("exit", {}, 7);
}

TEST_F(Files, PatternsNameTheFile) {
    Process program(host({"start,file=%{SERVICE}-%p-%t-%n{5}.jfr", "stop"}),
                    {.directory = dir.path(), .environment = {"SERVICE=shop"}});
    EXPECT_EQ(program.wait().status, 0);
    ASSERT_EQ(names().size(), 1U);
    EXPECT_THAT(*names().begin(), testing::MatchesRegex("shop-" + std::to_string(program.pid()) +
                                                        "-20[0-9]{6}-[0-9]{6}-0.jfr"));
}

TEST_F(Files, LoopLosesNothing) {
    outcome = succeed(host({"start,interval=1ms,loop=200ms,file=part-%n.jfr", "@emit_slowly:1000",
                            "@spin:500", "stop", "metrics"}));
    std::string joined;
    ASSERT_GE(names().size(), 4U);
    for (size_t i = 0, count = names().size(); i < count; i++)
        joined += read_file(dir / ("part-" + std::to_string(i) + ".jfr"));
    write_file(dir / "joined", joined);
    Recording recording = read_recording(dir / "joined");
    EXPECT_EQ(recording.samples.size(), printed("samples_total"));
    EXPECT_NEAR(recording.count_with("spin"), 500, 25);
    EXPECT_EQ(recording.user_events.size(), 1000U);
    expect_unbroken_run(numbers_in(recording), 999);
}

TEST_F(Files, ChunkTimeEndsChunksAndTimeoutTheRecording) {
    Recording recording =
        profile(host({"start,chunktime=5s,timeout=5500ms,file=out.jfr", "@emit:first", "@sleep:5200",
                      "@emit:second", "@sleep:1000", "@emit:late", "status", "stop"}));
    EXPECT_EQ(chunks_of(dir / "out.jfr").size(), 2U);
    EXPECT_THAT(recording.user_events.size(), testing::AnyOf(1U, 2U)); // a busy machine may oversleep
    EXPECT_THAT(outcome.out, testing::EndsWith("Profiler is not active\nerror: Profiler is not active\n"));
    EXPECT_GE(recording.of_type("jdk.CPULoad").size(), 4U);
}

TEST_F(Files, MaxSizeKeepsTheRecentPast) {
    Recording recording = profile(host({"start,maxsize=512k,file=out.jfr", "@emit_slowly:3000",
                                        "dump,file=copy.jfr", "@emit:3000", "stop"}));
    EXPECT_EQ(names(), (Names{"copy.jfr", "out.jfr"}));
    for (const char *name : {"out.jfr", "copy.jfr"}) {
        EXPECT_LE(std::filesystem::file_size(dir / name), 512U << 10);
        EXPECT_GT(std::filesystem::file_size(dir / name), 384U << 10);
    }
    expect_unbroken_run(numbers_in(recording), 3000);
    expect_unbroken_run(numbers_in(read_recording(dir / "copy.jfr")), 2999);
}

TEST_F(Files, MaxAgeKeepsTheRecentPast) {
    Recording recording = profile(host({"start,maxage=1s", "@emit:0", "@sleep:2200", "@emit:1", "@sleep:200",
                                        "@emit:2", "stop,file=out.jfr"}));
    EXPECT_EQ(numbers_in(recording), (std::vector<int>{1, 2}));
}

TEST_F(Files, ResumeAddsAndStartReplaces) {
    Command first{"start,file=out.jfr", "@emit:1", "stop", "@emit:2"};
    EXPECT_EQ(numbers_in(profile(host(first + Command{"resume,file=out.jfr", "@emit:3", "stop"}))),
              (std::vector<int>{1, 3}));
    EXPECT_EQ(numbers_in(profile(host(first + Command{"start,file=out.jfr", "@emit:3", "stop"}))),
              std::vector<int>{3});
}

TEST_F(Files, ABadStartIsRefusedAndARetryWorks) {
    Recording recording =
        profile(host({"stop", "dump", "start,file=missing/out.jfr", "start,jfr,file=/dev/full",
                      "start,file=out.jfr,labels=missing/labels", "start,file=out.jfr,log=missing/log",
                      "start,file=out.jfr", "start", "@emit:1", "stop"}));
    EXPECT_THAT(
        split(outcome.out, '\n'),
        testing::IsSupersetOf(std::vector<testing::Matcher<std::string>>{
            "error: Profiler is not active", "error: Profiler has not started",
            HasSubstr("Could not open output file missing/out.jfr: No such file or directory. file takes"),
            HasSubstr("/dev/full: JFR cannot be written to a pipe, a terminal or another device"),
            HasSubstr("missing/labels: No such file or directory. labels takes"),
            HasSubstr("log=missing/log"), "Profiling started",
            HasSubstr("error: Profiler already started. Use dump")}));
    EXPECT_EQ(recording.user_events.size(), 1U);
}

TEST_F(Files, TheJvmDoesNotStartWithABadOption) {
    for (const auto &[option, message] : std::map<std::string, std::string>{
             {"interval=fast",
              "[ERROR] Invalid interval=fast: interval takes a whole number above 0, with ns"},
             {"file=/no/such/folder/out.jfr",
              "[ERROR] Could not open output file /no/such/folder/out.jfr"}}) {
        Outcome refused = run(java(newest_jdk(), option, {"-version"}), {.directory = dir.path()});
        EXPECT_NE(refused.status, 0);
        EXPECT_THAT(refused.out, HasSubstr(message));
    }
}

TEST_F(Files, LogOptionsSteerTheMessages) {
    auto start = [&](const std::string &options) {
        return succeed(
            {newest_jdk().tool("java"),
             "-agentpath:" + agent_library() + "=start,event=ctimer,file=out.jfr,intervall=1ms" + options,
             "-version"});
    };
    const std::string warning = "[WARN] Unknown argument: intervall. The nearest known name is interval\n";
    EXPECT_EQ(start("").out, warning + "Profiling started\n");
    EXPECT_EQ(start(",quiet").out, warning);
    EXPECT_EQ(start(",quiet,loglevel=error").out, "");
    EXPECT_THAT(start(",log=stderr").err, HasSubstr(warning));
    EXPECT_EQ(start(",log=agent.log").out, "");
    EXPECT_EQ(read_file(dir / "agent.log"), warning + "Profiling started\n");
}

TEST_F(Files, AStopAndADumpKeepToTheLogOfTheStart) {
    auto result =
        succeed(host({"start,file=out.jfr,log=agent.log", "dump,first", "stop,second", "status,third"}));
    EXPECT_THAT(read_file(dir / "agent.log"),
                testing::AllOf(HasSubstr("argument: first"), HasSubstr("argument: second")));
    EXPECT_THAT(result.out, testing::Not(HasSubstr("argument: second")));
    EXPECT_THAT(result.out, HasSubstr("argument: third"));
}

TEST_F(Files, TwoProcessesNeverShareAFile) {
    Process first(host({"start,file=out.jfr", "@emit:1", "status", "@sleep:60000"}),
                  {.directory = dir.path()});
    ASSERT_TRUE(first.wait_for_output("running"));
    EXPECT_THAT(succeed(host({"start,file=out.jfr"})).out, HasSubstr("another recording is writing it"));
    EXPECT_TRUE(eventually([&] { return read_recording(dir / "out.jfr").user_events.size() == 1; }));
}

TEST_F(Files, AMistakeLeavesTheLastRecordingAsItWas) {
    Command steps{"start,file=out.jfr,labels=labels.pb", "@emit:1", "stop"};
    for (const char *mistake :
         {"event=cpuu", "begin=no_such_function", "event=lock", "labels=missing/labels"}) {
        steps.push_back(std::string("start,file=out.jfr,") + mistake);
        steps.push_back(std::string("start,file=new.html,") + mistake);
    }
    EXPECT_EQ(profile(host(steps + Command{"dump,file=copy.jfr"})).user_events.size(), 1U);
    EXPECT_EQ(outcome.out.find("Profiling started"), outcome.out.rfind("Profiling started")) << outcome;
    EXPECT_EQ(read_file(dir / "copy.jfr"), read_file(dir / "out.jfr"));

    outcome = succeed({newest_jdk().tool("java"),
                       "-agentpath:" + agent_library() + "=start,event=cpuu,file=out.jfr", "-version"});
    EXPECT_THAT(outcome.out, testing::StartsWith("[ERROR] Cannot record cpuu"));
    EXPECT_THAT(outcome.out, testing::Not(HasSubstr("Profiling started")));
    EXPECT_EQ(read_file(dir / "copy.jfr"), read_file(dir / "out.jfr"));
    EXPECT_EQ(names(), (Names{"copy.jfr", "labels.pb", "out.jfr"}));
}

TEST_F(Files, ADumpThatIsHeldUpDoesNotHoldUpTheRecording) {
    ASSERT_EQ(mkfifo((dir / "pipe").c_str(), 0600), 0);
    int pipe = open((dir / "pipe").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ASSERT_GT(fcntl(pipe, F_SETPIPE_SZ, 4096), 0);
    Process program(
        host({"start,file=out.jfr", "@emit_in_background:2000", "dump,flamegraph,file=pipe", "stop"}),
        {.directory = dir.path()});
    ASSERT_TRUE(program.wait_for_output("emitted"));
    EXPECT_THAT(program.out(), testing::Not(HasSubstr("Wrote")));
    EXPECT_THAT(read_file(dir / "pipe"), HasSubstr("</html>"));
    close(pipe);
    EXPECT_THAT(program.wait(), RanEveryCommand());
    EXPECT_EQ(numbers_in("out.jfr").size(), 2000U);
}

TEST_F(Files, ADumpDoesNotHoldAChunkInMemory) {
    outcome = succeed(host({"start,file=out.jfr", "@flood", "@flood", "@print_peak_memory:before",
                            "dump,collapsed,file=out.txt", "@print_peak_memory:after", "stop"}));
    double chunk_mib = static_cast<double>(chunks_of(dir / "out.jfr").front().size() >> 20);
    EXPECT_GT(chunk_mib, 40);
    EXPECT_LT(printed("after") - printed("before"), chunk_mib / 2) << outcome;
}

TEST_F(Files, StopNamesTheFileThatItWrote) {
    outcome = succeed(host({"start,quiet,file=out.jfr", "stop", "start,quiet,file=out.html", "stop"}));
    EXPECT_EQ(outcome.out, "Wrote " + dir / "out.jfr" + "\nWrote " + dir / "out.html" + "\n");
    EXPECT_EQ(names(), (Names{"out.html", "out.jfr"}));
}

TEST_F(Files, ALoopKeepsToItsFolderAndPrunesOnlyItsOwnFiles) {
    std::filesystem::create_directory(dir / "other");
    write_file(dir / "part-99.jfr", "of another recording");
    succeed(host({"start,loop=100ms,maxsize=1m,file=part-%n.jfr", "@change_folder:other", "@emit_slowly:2500",
                  "stop"}));
    EXPECT_TRUE(std::filesystem::is_empty(dir / "other"));
    EXPECT_EQ(read_file(dir / "part-99.jfr"), "of another recording");
    EXPECT_FALSE(names().count("part-0.jfr"));
    std::string joined;
    for (int i = 0; i < 99; i++)
        if (names().count("part-" + std::to_string(i) + ".jfr"))
            joined += read_file(dir / ("part-" + std::to_string(i) + ".jfr"));
    EXPECT_LE(joined.size(), 1U << 20);
    write_file(dir / "joined", joined);
    EXPECT_THAT(numbers_in("joined"), testing::Contains(2499));
}

TEST_F(Files, ALoopOfReportsPrunesByAge) {
    succeed(
        host({"start,interval=1ms,loop=100ms,maxage=300ms,file=part-%n.collapsed", "@spin:1000", "stop"}));
    EXPECT_THAT(names(), testing::Each(testing::MatchesRegex("part-[1-9][0-9]*.collapsed")));
    EXPECT_THAT(names().size(), testing::AllOf(testing::Ge(1U), testing::Le(5U)));
}

} // namespace
