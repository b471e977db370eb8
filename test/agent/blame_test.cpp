#include "profiled.h"

namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Blame : public ProfiledOnJdk {
  protected:
    // By stack, under the waiter and the blocker.
    void load_blame(const std::string &file = "out.jfr",
                    const std::string &groups = "label:waiter,label:blocker") {
        blame.clear();
        Command command = {build_path("bin/jfrconv"),
                           "--profile",
                           "blame",
                           "--group-by",
                           groups,
                           "-o",
                           "collapsed",
                           file,
                           "-"};
        for (const std::string &line : split(succeed(command).out, '\n'))
            if (!line.empty()) blame[line] = std::stod(line.substr(line.rfind(' ')));
    }

    double blamed(const std::string &waiter, const std::string &job = "", const std::string &frame = "") {
        std::string start = "[waiter=/" + waiter + "];" + (job.empty() ? "" : "[blocker=job=" + job + "];");
        double sum = 0;
        for (const auto &[stack, nanos] : blame)
            if (stack.rfind(start, 0) == 0 && stack.find(frame) != std::string::npos) sum += nanos;
        return sum;
    }

    void expect_blamed(const std::string &scene, const std::string &frame) {
        SCOPED_TRACE(scene + testing::PrintToString(blame));
        EXPECT_NEAR(blamed(scene), printed(scene), printed(scene) * 0.1);
        EXPECT_GE(blamed(scene, scene, frame), blamed(scene) * 0.9);
    }

    std::map<std::string, double> blame;
};
ON_EVERY_JDK(Blame);

TEST_P(Blame, FallsOnThePlantedMethodAndADeadlockIsFound) {
    const std::map<int, std::string> collectors = {
        {8, "Parallel"}, {11, "Serial"}, {17, "Shenandoah"}, {21, "Z"}};
    std::string collector = collectors.count(GetParam().version) ? collectors.at(GetParam().version) : "G1";
    Recording recording =
        profile(java("lock=10us,wall=20ms,loglevel=warn", {"-XX:+Use" + collector + "GC", "Blame"}));
    load_blame();
    for (const char *prefix : {"", "virtual_"}) {
        if (*prefix && GetParam().version < 21) continue;
        expect_blamed(std::string(prefix) + "reentrant", "Blame.query");
        expect_blamed(std::string(prefix) + "future", "Blame.deliver");
        expect_blamed(std::string(prefix) + "permit", "Blame.deliver");
        expect_blamed(std::string(prefix) + "latch", "Blame.deliver");
    }
    if (GetParam().version >= 24) expect_blamed("virtual_monitor", "Blame.query");
    expect_blamed("monitor", "Blame.query");
    expect_blamed("busy", "Blame.compute");
    expect_blamed("task", "Blame.query");
    expect_blamed("notify", "Blame.deliver");
    expect_blamed("notifyAll", "Blame.deliver");
    EXPECT_NEAR(blamed("two", "second"), printed("second"), printed("two") * 0.1);
    EXPECT_NEAR(blamed("two", "first"), printed("two") - printed("second"), printed("two") * 0.1);

    std::map<std::string, std::string> owners, deadlocked;
    for (const Event &event : recording.others) {
        if (event.type == "jdk.JavaMonitorEnter" || event.type == "jdk.ThreadPark")
            if (event.number("duration") > 500'000'000) owners[event.thread()] = event.text("previousOwner");
        EXPECT_FALSE(event.type == "contrail.Wait" &&
                     event.stack->has("java.util.concurrent.ThreadPoolExecutor.getTask"));
        if (event.type == "contrail.Deadlock" && event.stack->has("Blame.transfer"))
            deadlocked[event.thread()] = event.text("owner") + " " + event.text("lockClass");
    }
    EXPECT_EQ(owners["monitor-waiter"], "monitor-blocker");
    EXPECT_EQ(owners["reentrant-waiter"], "reentrant-blocker");
    EXPECT_EQ(owners["two-waiter"], "second-blocker");
    EXPECT_EQ(deadlocked, (std::map<std::string, std::string>{
                              {"credit", "debit Blame$Account"},
                              {"debit", "credit java.util.concurrent.locks.ReentrantLock$NonfairSync"}}));
    std::string log = outcome.out + outcome.err;
    EXPECT_THAT(log, HasSubstr("\"credit\" waits for a Blame$Account"));
    EXPECT_EQ(log.find("[WARN]"), log.rfind("[WARN]")) << log;

    std::string summary = succeed({build_path("bin/jfrconv"), "-o", "summary", "out.jfr", "-"}).out;
    EXPECT_THAT(summary, HasSubstr("credit, for job=credit, waits for the Blame$Account that debit holds"));
    EXPECT_THAT(summary, ContainsRegex("Blame +[^ ]+, for job=(latch|virtual_latch|notifyAll), cost /"));
}

TEST_P(Blame, FindsEveryDeadlockAmongSixHundredLocks) {
    if (GetParam().version != newest_jdk().version) GTEST_SKIP() << "one JDK is enough";
    Process program(java("lock=10ms,loglevel=warn", {"Blame$Crowded"}), {.directory = dir.path()});
    for (int i = 0; i < 300; i++)
        ASSERT_TRUE(program.wait_for_output("\"there" + std::to_string(i) + "\" waits for")) << i;
}

using BlameOfWall = Blame;
ON_EVERY_JDK(BlameOfWall);

// The waits are sampled, and no wait but one for a lock has a blocker.
TEST_P(BlameOfWall, NeedsNoHooksAndTheJdksRecordingHasItToo) {
    if (GetParam().version != newest_jdk().version) GTEST_SKIP() << "one JDK is enough";
    Recording recording = profile(java("wall=20ms", {"-XX:StartFlightRecording=filename=jdk.jfr", "Blame"}));
    load_blame();
    expect_blamed("monitor", "Blame.query");
    expect_blamed("reentrant", "Blame.query");
    EXPECT_GE(recording.of_type("contrail.Deadlock").size(), 2U);

    load_blame("jdk.jfr", "label:waiter.thread");
    double behind_query = 0;
    for (const auto &[stack, nanos] : blame)
        if (stack.rfind("[waiter.thread=monitor-waiter];", 0) == 0 &&
            stack.find("Blame.query") != std::string::npos)
            behind_query += nanos;
    EXPECT_NEAR(behind_query, printed("monitor"), printed("monitor") * 0.1) << testing::PrintToString(blame);
}

} // namespace
