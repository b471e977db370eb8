// The report on memory: which shapes of growth are leaks, and the account.
#include "converting.h"

namespace {

using MemoryReport = Converting;

constexpr int64_t KIB = 1 << 10, MEBIBYTE = 1 << 20;

MadeChunk memory_chunk(int64_t first_second, int64_t seconds, int64_t pid = 7) {
    MadeChunk chunk({.producer = Producer::CONTRAIL,
                     .start = START + first_second * SECOND,
                     .duration = seconds * SECOND});
    chunk.declare("contrail.Memory", true,
                  "startTime resident cgroupLimit cgroupUse threads heap threadStacks malloc");
    return chunk.event("jdk.JVMInformation", {{"pid", pid}, {"jvmStartTime", 1}});
}

// Each second from `first` up to `end`, of 100 in all.
MadeChunk shapes_of_growth(int64_t first, int64_t end) {
    MadeChunk chunk = memory_chunk(first, end - first);
    for (int64_t second = first; second < end; second++) {
        int64_t time = (second - first) * SECOND + MS;
        auto allocate = [&](const std::string &stack, int64_t address, int64_t size) {
            chunk.event("profiler.Malloc",
                        {{"startTime", time}, {"stackTrace", stack}, {"address", address}, {"size", size}});
        };
        auto release = [&](int64_t address) {
            chunk.event("profiler.Free", {{"startTime", time}, {"address", address}});
        };
        allocate(second < 70 ? "A.steady_[0]" : "A.steady_[j]", 1000 + second, 10 * KIB);
        if (second >= 65) allocate("A.late", 2000 + second, 20 * KIB);
        if (second < 60) allocate("A.cache", 3000 + second, MEBIBYTE);
        allocate("A.window", 4000 + second, MEBIBYTE);
        if (second >= 40) release(4000 + second - 40);
        allocate("A.sawtooth", 5000 + second, MEBIBYTE);
        for (int64_t old = second - 35; second % 35 == 0 && old >= 0 && old < second; old++)
            release(5000 + old);
        if (second == 80) allocate("A.step", 6000, 100 * MEBIBYTE);
    }
    return chunk;
}

TEST_F(MemoryReport, ListsOnlyWhatKeepsGrowing) {
    save("early.jfr", shapes_of_growth(0, 30).bytes());
    save("late.jfr", shapes_of_growth(30, 100).bytes());
    std::string report = jfrconv({"-o", "memory", "early.jfr", "late.jfr"});
    EXPECT_THAT(report,
                testing::ContainsRegex(
                    "What keeps growing\n\n"
                    "  (19|20).. KiB a second, and 700 KiB while profiled: malloc in use, from A.late\n"
                    "      at A.late\n\n"
                    "  (9.9.|10.0) KiB a second, and 1,000 KiB while profiled: malloc in use, from A.steady\n"
                    "      at A.steady\n$"));
    EXPECT_THAT(report, HasSubstr("Note       There is no account of resident memory"));
    EXPECT_THAT(jfrconv({"-o", "memory", "--json", "-X", "A.late", "early.jfr", "late.jfr"}),
                testing::ContainsRegex(
                    R"("leaks":\[\{"class":"malloc","part":"malloc","bytes":1024000,)"
                    R"("bytes_per_second":10...,"stack":\["A.steady"\],"path":\[\]\}\],"resident":\[\])"));
}

// The agent measures mappings about once a second, so a process that is killed leaves some unmeasured.
TEST_F(MemoryReport, MappingsThatWereNotMeasuredYetDoNotEndALeak) {
    MadeChunk chunk = memory_chunk(0, 4);
    chunk.declare("contrail.Mapping", true, "startTime stackTrace:@Stack id size");
    chunk.declare("contrail.MappingState", true, "startTime id mapped resident");
    for (int64_t id = 1; id < 40; id++) {
        chunk.event("contrail.Mapping",
                    {{"startTime", id * 100 * MS}, {"stackTrace", "A.map"}, {"id", id}, {"size", MEBIBYTE}});
        if (id < 30)
            chunk.event(
                "contrail.MappingState",
                {{"startTime", 3 * SECOND}, {"id", id}, {"mapped", MEBIBYTE}, {"resident", MEBIBYTE}});
    }
    save("a.jfr", chunk.bytes());
    EXPECT_THAT(
        jfrconv({"-o", "memory", "a.jfr"}),
        testing::ContainsRegex(
            "(9...|10..) MiB a second, and 29.0 MiB while profiled: other anonymous mappings, from A.map"));
}

MadeChunk account_of(int64_t pid) {
    MadeChunk chunk = memory_chunk(0, 21, pid);
    for (int64_t second = 0; second <= 20; second++)
        chunk.event("contrail.Memory", {{"startTime", second * SECOND},
                                        {"resident", (140 + 3 * second) * MEBIBYTE},
                                        {"cgroupLimit", 256 * MEBIBYTE},
                                        {"cgroupUse", 250 * MEBIBYTE},
                                        {"threads", 10 + second},
                                        {"heap", (100 + 2 * second) * MEBIBYTE},
                                        {"threadStacks", second * MEBIBYTE},
                                        {"malloc", 42 * MEBIBYTE}});
    return chunk;
}

TEST_F(MemoryReport, TheAccountHasItsRemainderAndThePartThatGrew) {
    save("a.jfr", account_of(7).bytes());
    const std::string heading = R"(
Memory     200 MiB resident at the end, and 140 MiB at the start; the cgroup uses 250 MiB of its 256 MiB
           Grew most: Java heap, by 40.0 MiB
           Also grew: thread stacks, by 20.0 MiB, and still by 1.00 MiB a second
)";
    EXPECT_THAT(summary({"a.jfr"}), HasSubstr(heading));
    EXPECT_THAT(jfrconv({"-o", "findings", "a.jfr"}),
                HasSubstr("grew steadily by 20.0 MiB, fastest in thread stacks [native-growth]"));
    EXPECT_THAT(jfrconv({"-o", "findings", "--to", "10000", "a.jfr"}), Not(HasSubstr("[native-growth]")));
    EXPECT_THAT(jfrconv({"-o", "memory", "a.jfr"}), testing::EndsWith(R"(
What keeps growing

  1.00 MiB a second, now 20.0 MiB: thread stacks
      The threads went from 10 to 30. jfrconv --wall --group-by pool shows whose they are

      Resident    Share       Change
       140 MiB    70.0%    +40.0 MiB  Java heap
      42.0 MiB    21.0%               malloc in use
      20.0 MiB    10.0%    +20.0 MiB  thread stacks
     -2.00 MiB    -1.0%               remainder
)"));
}

TEST_F(MemoryReport, IsRefusedWithoutItsEventsOrForSeveralProcesses) {
    save("cpu.jfr", MadeChunk().samples(1, "A.a").bytes());
    EXPECT_THAT(refusal({"-o", "memory", "cpu.jfr"}),
                HasSubstr("Record with the options memory and nativemem"));
    save("a.jfr", account_of(7).bytes());
    save("b.jfr", account_of(8).bytes());
    EXPECT_THAT(refusal({"-o", "memory", "a.jfr", "b.jfr"}), HasSubstr("has several"));
}

} // namespace
