// event=pkg.Class.method and trace. The JVM's verifier checks the classes that get probes.
#include "profiled.h"

namespace {

const char METHOD_TRACE[] = "jdk.MethodTrace";

class Methods : public ProfiledOnJdk {};
ON_EVERY_JDK(Methods);

TEST_P(Methods, EveryCallIsCountedOrTimedAndComputesTheSame) {
    enum { FIRST_LINE = 17 };
    const std::string plain = succeed(idle_java(GetParam(), {"Calls", "often", "8000"})).out;
    Recording recording = profile(
        java("event=Calls.branchy,trace=Calls.branchy,trace=Calls.<init>(J)", {"Calls", "often", "8000"}));
    EXPECT_EQ(outcome.out + outcome.err, plain);
    EXPECT_EQ(recording.samples.size(), 8000U);
    auto is_at_the_entry = [](const Event &call) {
        return call.stack->text == ";Calls.main;Calls.callOften;Calls.branchy;" &&
               call.stack->frames[0].line == FIRST_LINE;
    };
    EXPECT_EQ(recording.count(is_at_the_entry), 8000U);
    std::map<std::string, int> timed;
    for (const Event &call : recording.of_type(METHOD_TRACE)) timed[call.stack->frames[0].name()]++;
    EXPECT_THAT(timed, testing::ElementsAre(testing::Pair("Calls.<init>", 4000),
                                            testing::Pair("Calls.branchy", 8000)));
}

TEST_P(Methods, ACallOverTheThresholdHasItsTimeEvenIfItThrows) {
    std::vector<Event> calls =
        profile(java("trace=Calls.pause:19ms", {"Calls", "pause"})).of_type(METHOD_TRACE);
    for (int millis : {20, 30}) {
        auto is_it = [&](const Event &call) {
            return call.number("duration") >= millis * 1000000 &&
                   call.number("duration") <= printed("paused" + std::to_string(millis));
        };
        EXPECT_TRUE(std::any_of(calls.begin(), calls.end(), is_it)) << millis;
    }
    for (const Event &call : calls) EXPECT_GE(call.number("duration"), 19000000);
    EXPECT_THAT(calls.at(0).text("method"), testing::HasSubstr("pause"));
    EXPECT_THAT(succeed({build_path("bin/jfrconv"), "--trace", "-o", "collapsed", "out.jfr", "-"}).out,
                testing::HasSubstr("Calls.main_[0];Calls.pauseOften_[0];Calls.pause_[0] "));
}

TEST_P(Methods, CompiledCodeGainsAndLosesItsProbes) {
    Recording recording = profile(idle_java(GetParam(), {"Calls", "late"}));
    EXPECT_EQ(recording.count_with("Calls.branchy"), 1000U);
    EXPECT_EQ(recording.samples.size(), 1001U);
    ASSERT_EQ(recording.of_type(METHOD_TRACE).size(), 1U);
    EXPECT_EQ(recording.of_type(METHOD_TRACE)[0].stack->frames[0].name(), "java.io.File.getFreeSpace");
}

TEST_P(Methods, TheCompilerStillWorksWithProbesInEveryMethod) {
    write_file(dir / "Small.java", "class Small { Runnable task = () -> System.out.println(1); }");
    const std::string every = "com.sun.tools.*.*";
    Recording recording = profile(
        java("event=" + every + ",interval=1000,trace=" + every + ":100ms,trace=java.util.*.*:1s",
             {"-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:+BytecodeVerificationLocal",
              "-cp", GetParam().home + "/lib/tools.jar", "com.sun.tools.javac.Main", "Small.java"}));
    EXPECT_EQ(outcome.out + outcome.err, "");
    EXPECT_THAT(read_file(dir / "Small.class"), testing::HasSubstr("lambda$new$0"));
    EXPECT_GT(recording.samples.size(), 50U);
}

TEST_P(Methods, ProbesComeAndGoWithNoWordFromTheJniChecks) {
    outcome = succeed(idle_java(GetParam(), {"-Xcheck:jni", "Everything", "1",
                                             "alloc=1,live,trace=java.util.Arr*.*:1s,loglevel=error"}));
    // JDK 8 warns of calls of its own.
    const char *complaints = GetParam().version == 8 ? "JNI local refs" : "WARNING in native|WARNING: JNI";
    EXPECT_THAT(outcome.out, testing::Not(testing::ContainsRegex(complaints)));
}

// With the settings `profile`, the JDK's recorder keeps the stacks of old objects.
class MethodsAndOldObjects : public ProfiledOnJdk {
  protected:
    static Command scene(const std::string &settings, const std::string &command) {
        return {"-XX:+UseParallelGC", "-XX:StartFlightRecording=filename=jdk.jfr,settings=" + settings,
                "Calls", "old", command};
    }

    void expect_on_fragile_jdks(const std::string &words) const {
        EXPECT_EQ(outcome.out.find(words) != std::string::npos, GetParam().has_fragile_recorder())
            << outcome.out;
    }

    const std::string probes = "event=cpu,trace=Calls$Old.fill";
};
ON_EVERY_JDK(MethodsAndOldObjects);

TEST_P(MethodsAndOldObjects, ProbesStayOutIfTheyWouldCrashTheJdksRecorder) {
    outcome = succeed(idle_java(GetParam(), scene("profile", "start,file=out.jfr," + probes)));
    expect_on_fragile_jdks("goes on without the calls of Java methods");
}

TEST_P(MethodsAndOldObjects, OrStayInIfItStartedAfterThem) {
    EXPECT_EQ(profile(java(probes, scene("profile", "stop"))).of_type(METHOD_TRACE).size(), 1U);
    expect_on_fragile_jdks("The probes stay");
}

TEST_P(MethodsAndOldObjects, TheDefaultSettingsAreNoHindrance) {
    outcome = succeed(idle_java(GetParam(), scene("default", "start,file=out.jfr," + probes)));
    EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("jdk.OldObjectSample")));
}

TEST_P(MethodsAndOldObjects, NorIsJfrsync) {
    EXPECT_EQ(
        profile(java(probes + ",jfrsync=profile", {"Calls", "old", "stop"})).of_type(METHOD_TRACE).size(),
        1U);
    expect_on_fragile_jdks("jfrsync leaves out jdk.OldObjectSample");
}

class MethodOptions : public Profiled {};

TEST_F(MethodOptions, AnIntervalTakesEverySoManyCalls) {
    Recording recording =
        profile(java(newest_jdk(), "event=Calls.branchy,interval=100", {"Calls", "often", "300000"}));
    EXPECT_EQ(recording.count_with("Calls.callOften;Calls.branchy"), 3000U);
    EXPECT_THAT(succeed({build_path("bin/jfrconv"), "--total", "-o", "flat", "out.jfr"}).out,
                testing::HasSubstr(" 300000 "));
}

TEST_F(MethodOptions, AMethodThatIsNotThereIsNamed) {
    profile(java(newest_jdk(), "trace=Calls.brunchy", {"Calls", "often", "8"}));
    EXPECT_THAT(outcome.out, testing::HasSubstr("No method that has bytecode matched Calls.brunchy"));
    EXPECT_THAT(run(host({"start,trace=a.B.c"})).out, testing::HasSubstr("no HotSpot JVM"));
}

// The first would outgrow what the JIT compiles, and the second what a class file holds.
TEST_F(MethodOptions, AMethodWithNoRoomForProbesIsNamedAndLeftAlone) {
    for (int returns : {400, 4000}) {
        std::string source = "class Large { static int large(int i) {";
        for (int i = 200; i < 200 + returns; i++) source += "if (i == " + std::to_string(i) + ") return 1;";
        write_file(dir / "Large.java",
                   source +
                       "return 7; } public static void main(String[] a) { System.out.print(large(0)); } }");
        succeed({newest_jdk().tool("javac"), "Large.java"});
        Recording recording = profile(java(newest_jdk(), "trace=Large.*", {"-cp", ".", "Large"}));
        EXPECT_THAT(outcome.out, testing::MatchesRegex(".*The calls of Large.large are left out.*\n7"));
        EXPECT_EQ(recording.of_type(METHOD_TRACE).size(), 1U);
    }
}

} // namespace
