#include "profiled.h"

using testing::HasSubstr;

namespace {

const char *const ALLOCATION = "jdk.ObjectAllocationInNewTLAB";

class Alloc : public ProfiledOnJdk {};
ON_EVERY_JDK(Alloc);

// Each total has over 2,500 samples, so a standard deviation of under 2%, or samples nearly every object.
TEST_P(Alloc, BytesAreUnbiasedAtEverySize) {
    // On JDK 8, the size of a TLAB sets the rate too.
    Recording recording = profile(java("alloc=256k", {"-XX:+UseG1GC", "-Xmx1g", "Allocations", "sizes"}));
    const std::map<std::string, std::pair<int64_t, std::string>> sites = {
        {"small", {1, "Allocations$Point"}}, {"medium", {2, "[B"}}, {"large", {3, "[Ljava.lang.String;"}}};
    const std::set<std::string> mixers = {"mixed", "lopsided"};
    std::map<std::string, double> bytes;
    std::string hidden_class = "none";
    for (const Event &event : recording.of_type(ALLOCATION)) {
        ASSERT_FALSE(event.stack->frames.empty());
        if (event.thread() == "hidden" && event.text("objectClass").find("$$Lambda") != std::string::npos)
            hidden_class = event.text("objectClass");
        std::string site = event.stack->frames[0].method;
        if (event.stack->frames[0].type_name != "Allocations" || !sites.count(site)) continue;
        ASSERT_EQ(event.stack->root(), "java.lang.Thread.run");
        if (event.text("objectClass") != sites.at(site).second)
            continue; // the JVM's own, as it resolves the class
        ASSERT_EQ(event.number("contextId"), mixers.count(event.thread()) ? 4 : sites.at(site).first);
        bytes[event.thread()] += event.number("tlabSize");
        bytes[event.thread() + " " + site] += event.number("tlabSize");
    }
    EXPECT_THAT(outcome.out, HasSubstr("class " + hidden_class + (GetParam().version < 15 ? "" : "\n")));
    for (const char *thread : {"small", "medium", "large", "mixed", "lopsided"})
        EXPECT_NEAR(bytes[thread], printed(thread), printed(thread) * 0.1) << thread;
    EXPECT_NEAR(bytes["mixed small"] / bytes["mixed"], 0.5, 0.05);
    // 1,600 samples. The JVM's own sampler is a third too high here on JDK 21.
    EXPECT_NEAR(bytes["lopsided small"], 2000 * 204800, 2000 * 204800 * 0.12);
    bool has_note =
        succeed({build_path("bin/jfrconv"), "-o", "summary", "out.jfr"}).out.find("usually under 3%") !=
        std::string::npos;
    EXPECT_EQ(has_note, GetParam().version > 8 && GetParam().version < 25);
}

// The site has about 600 samples, with a standard deviation of 4%. The JVM's own sampler gives it three times
// its bytes before JDK 25.
TEST_P(Alloc, AnObjectThatBeginsEachTlabHasItsOwnBytes) {
    if (GetParam().version < 11) GTEST_SKIP() << "JDK 8 has no heap sampler";
    Recording recording = profile(java("alloc=256k", {"-XX:+UseG1GC", "-Xmx512m", "-XX:TLABSize=128k",
                                                      "-XX:-ResizeTLAB", "Allocations", "inStep"}));
    double bytes = 0;
    for (const Event &event : recording.of_type(ALLOCATION))
        if (event.stack->has("Allocations.keep")) bytes += event.number("tlabSize");
    EXPECT_NEAR(bytes, 40000 * 4112, 40000 * 4112 * 0.3);
}

// The leak is about 300 samples, with a standard deviation of 6%.
TEST_P(Alloc, ALeakComesFirstAmongLiveObjects) {
    if (GetParam().version < 11) {
        EXPECT_THAT(succeed(java("alloc,live", {"-version"})).out,
                    HasSubstr("Cannot record live: it needs JDK 11"));
        return;
    }
    // JDK 11 passes over small objects between those that are too large for a TLAB, and Parallel has large
    // TLABs.
    for (const std::string &collector :
         GetParam().version == 11 ? Command{"-XX:+UseParallelGC"} : Command{"-XX:+UseG1GC", "-XX:+UseZGC"}) {
        SCOPED_TRACE(collector);
        Recording recording = profile(java("alloc=128k,live", {"-Xmx1g", collector, "Allocations", "leaks"}));
        double leaked = 0, others = 0;
        for (const Event &event : recording.of_type("profiler.LiveObject")) {
            bool is_leak = event.stack->has("Allocations.leak") && event.text("objectClass") == "[J";
            (is_leak ? leaked : others) += event.number("estimate");
            ASSERT_TRUE(!is_leak || event.labels == (Labels{{"tenant", "acme"}}));
        }
        EXPECT_NEAR(leaked, 40e6, 12e6);
        EXPECT_LT(others, 8e6);
    }
}

TEST_P(Alloc, TheStartingThreadsFirstObjectsAreSampled) {
    if (GetParam().version < 11) GTEST_SKIP() << "JDK 8 sees only objects that overrun a TLAB";
    // Parallel gives the main thread a TLAB of many megabytes.
    for (const Command &command :
         {java("alloc=0", {"-XX:+UseParallelGC", "-Xms1g", "Allocations", "thousandPoints"}),
          idle_java(GetParam(), {"Allocations", "thousandPointsLater"})}) {
        int64_t points = 0, bytes = 0;
        for (const Event &event : profile(command).of_type(ALLOCATION)) {
            if (event.text("objectClass") != "Allocations$Point") continue;
            points++;
            bytes += event.number("tlabSize");
        }
        EXPECT_EQ(points, 1000);
        EXPECT_EQ(bytes, 32000);
    }
}

class AllocOnJdk8 : public Profiled {
  protected:
    void SetUp() override {
        if (jdk.version != 8) GTEST_SKIP() << "there is no JDK 8";
    }

    static double bytes_of(const Recording &recording, const std::function<bool(const Event &)> &counts) {
        double bytes = 0;
        for (const Event &event : recording.of_type(ALLOCATION))
            bytes += counts(event) ? event.number("tlabSize") : 0;
        return bytes;
    }

    const Jdk &jdk = all_jdks().front();
};

// Each thread ends within its first TLAB. The thinning leaves about 300 samples, and adds under 3%.
TEST_F(AllocOnJdk8, WhatNoSampleStandsForIsStillCounted) {
    Recording recording = profile(java(jdk, "alloc=256k", {"-Xms1g", "Allocations", "briefThreads"}));
    double bytes = bytes_of(recording, [](const Event &event) {
        return event.thread() == "brief" && event.stack->has("[unsampled_thread_end]");
    });
    EXPECT_NEAR(bytes, 400 * 204800, 400 * 204800 * 0.12);
}

TEST_F(AllocOnJdk8, CodeFromC1IsSampled) {
    Recording recording =
        profile(java(jdk, "alloc=256k",
                     {"-XX:+UseSerialGC", "-Xmn16m", "-XX:TieredStopAtLevel=1", "Allocations", "onlySmall"}));
    double bytes =
        bytes_of(recording, [](const Event &event) { return event.stack->has("Allocations.small"); });
    EXPECT_NEAR(bytes, printed("small"), printed("small") * 0.1);
}

TEST_F(AllocOnJdk8, TheJvmsCodeIsRestoredAndItsOwnEventsGoOn) {
    outcome = succeed(idle_java(jdk, {"-Xmn16m", "-XX:StartFlightRecording=settings=profile,filename=jdk.jfr",
                                      "Allocations", "startsAndStops"}));
    EXPECT_EQ(printed("changed_during"), 2);
    EXPECT_EQ(printed("changed_after"), 0);
    Recording of_jdk = read_recording(dir / "jdk.jfr");
    EXPECT_GT(bytes_of(of_jdk, [](const Event &event) { return event.thread() == "small"; }),
              printed("small") * 0.8);
}

TEST_F(AllocOnJdk8, AJvmWithoutTlabsIsRefused) {
    EXPECT_THAT(succeed(java(jdk, "event=cpu,alloc", {"-XX:-UseTLAB", "-version"})).out,
                HasSubstr("goes on without alloc: JDK 8 can sample allocations only with TLABs"));
}

using AllocOptions = Profiled;

TEST_F(AllocOptions, LiveWarnsOfNothingAtExit) {
    if (newest_jdk().version < 11) GTEST_SKIP() << "JDK 8 cannot sample allocations";
    outcome =
        succeed(java(newest_jdk(), "alloc=4m,live,loop=1s,file=out-%n.jfr", {"Allocations", "oneSurvivor"}));
    EXPECT_THAT(outcome.out + outcome.err, testing::Not(HasSubstr("[WARN]")));
}

// At this interval the table of objects overflows several times between collections. About 1,500 samples
// of the leak remain, so its standard deviation is under 3%.
TEST_F(AllocOptions, LiveShowsSurvivorsInEveryOutputAndPastItsBudget) {
    if (newest_jdk().version < 11) GTEST_SKIP() << "JDK 8 cannot sample allocations";
    succeed(java(newest_jdk(), "event=alloc,interval=1k,live,total,file=out.collapsed",
                 {"-Xms1g", "-Xmn500m", "Allocations", "leaksInACrowd"}));
    double leaked = 0, all = 0;
    for (const std::string &line : split(read_file(dir / "out.collapsed"), '\n')) {
        all += std::stod(line.substr(line.rfind(' ')));
        if (line.find("Allocations.leak;long[]") != std::string::npos)
            leaked += std::stod(line.substr(line.rfind(' ')));
    }
    EXPECT_NEAR(leaked, 40e6, 5e6);
    EXPECT_GT(leaked, all / 2);
}

TEST_F(AllocOptions, ANewIntervalDoesNotWeighTheSampleOfTheOld) {
    if (newest_jdk().version < 11) GTEST_SKIP() << "JDK 8 cannot sample allocations";
    std::vector<Event> events =
        profile(idle_java(newest_jdk(), {"Allocations", "longInterval"})).of_type(ALLOCATION);
    ASSERT_FALSE(events.empty());
    EXPECT_LT(events[0].number("tlabSize"), 1 << 20);
}

TEST_F(AllocOptions, RatelimitDropsAndCounts) {
    if (newest_jdk().version < 11) GTEST_SKIP() << "JDK 8 cannot sample allocations";
    Recording recording =
        profile(java(newest_jdk(), "alloc=256k,ratelimit=alloc:100", {"Allocations", "sizes"}));
    std::vector<Event> events = recording.of_type(ALLOCATION);
    ASSERT_GT(events.size(), 100U);
    EXPECT_LT(events.size(), 110 + (events.back().time - events.front().time) / 1e7);
    size_t all = events.size();
    for (const Event &event : recording.of_type("contrail.DroppedSamples")) all += event.number("count");
    EXPECT_GT(all, 12000U);
}

} // namespace
