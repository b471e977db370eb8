// Live objects that are followed through a recording, and which of them are leaks.
#include "converting.h"

namespace {

using HeapReport = Converting;

MadeChunk heap_chunk(int64_t first_second, int64_t seconds, int64_t pid = 7) {
    MadeChunk chunk({.producer = Producer::CONTRAIL,
                     .start = START + first_second * SECOND,
                     .duration = seconds * SECOND});
    chunk.declare(
        "contrail.HeapObject", true,
        "startTime eventThread:@Thread stackTrace:@Stack objectClass:@Class allocationTime estimate id");
    chunk.declare("contrail.HeapChange", true, "startTime id estimate collected:boolean");
    chunk.declare("contrail.HeapCensus", true, "startTime objects");
    chunk.declare("contrail.HeapPath", true, "startTime id path:String");
    return chunk.event("jdk.JVMInformation", {{"pid", pid}, {"jvmStartTime", 1}});
}

void add_survivor(MadeChunk &chunk, int64_t id, const std::string &stack, int64_t time, int64_t bytes) {
    chunk.event("contrail.HeapObject", {{"startTime", time},
                                        {"stackTrace", stack},
                                        {"objectClass", "Item"},
                                        {"allocationTime", time},
                                        {"estimate", bytes},
                                        {"id", id}});
}

TEST_F(HeapReport, AnObjectCountsOnceAndOnlyWhileItLives) {
    MadeChunk first = heap_chunk(0, 10), second = heap_chunk(10, 10), other = heap_chunk(0, 10, 8);
    for (const auto &[id, stack] :
         std::map<int, std::string>{{1, "A.kept"}, {2, "A.dies"}, {3, "A.unlisted"}, {4, "A.thinned"}})
        add_survivor(first, id, stack, SECOND, 100);
    first.event("profiler.LiveObject",
                {{"stackTrace", "A.kept"}, {"objectClass", "Item"}, {"allocationSize", 100}});
    first.event("contrail.HeapChange", {{"startTime", 5 * SECOND}, {"id", 2}, {"collected", 1}});
    first.event("contrail.HeapChange", {{"startTime", 5 * SECOND}, {"id", 4}});
    add_survivor(second, 1, "A.kept", SECOND, 100);
    second.event("contrail.HeapCensus", {{"startTime", SECOND}});
    second.event("contrail.HeapChange", {{"startTime", 2 * SECOND}, {"id", 1}, {"estimate", 200}});
    add_survivor(other, 1, "B.kept", SECOND, 7);
    save("1.jfr", first.bytes());
    save("2.jfr", second.bytes());
    save("other.jfr", other.bytes());
    EXPECT_EQ(roots({"--live", "--total", "1.jfr"}), (Totals{{"A.kept", 100}, {"A.unlisted", 100}}));
    EXPECT_EQ(total({"--live", "--total", "--to", "3000", "1.jfr"}), 400U);
    EXPECT_EQ(roots({"--live", "--total", "1.jfr", "2.jfr"}), (Totals{{"A.kept", 200}}));
    EXPECT_EQ(roots({"--live", "--total", "2.jfr", "other.jfr", "1.jfr"}),
              (Totals{{"A.kept", 200}, {"B.kept", 7}}));
}

TEST_F(HeapReport, OnlyWhatPilesUpIsALeak) {
    constexpr int64_t MEGABYTE = 1 << 20;
    MadeChunk chunk = heap_chunk(0, 128);
    for (int64_t second = 1; second <= 128; second++) {
        int64_t time = second * SECOND;
        add_survivor(chunk, second, "App.main;Shop.listen", time, 2 * MEGABYTE);
        chunk.event("contrail.HeapPath", {{"startTime", 128 * SECOND},
                                          {"id", second},
                                          {"path", second % 4 ? "Shop.registry\nRegistry.listeners\n"
                                                              : "Shop.registry\nRegistry.old\n"}});
        add_survivor(chunk, 1000 + second, "App.caller" + std::to_string(second) + ";Shop.remember", time,
                     MEGABYTE);
        if (second < 40) add_survivor(chunk, 2000 + second, "Cache.fill", time, 50 * MEGABYTE);
        add_survivor(chunk, 3000 + second, "Cache.renew", time, 9 * MEGABYTE);
        if (second <= 70)
            chunk.event("contrail.HeapChange",
                        {{"startTime", time + 58 * SECOND}, {"id", 3000 + second}, {"collected", 1}});
    }
    save("heap.jfr", chunk.bytes());
    std::string report = jfrconv({"-o", "memory", "heap.jfr"});
    EXPECT_THAT(report, HasSubstr("The old generation was not collected lately"));
    EXPECT_THAT(report, testing::EndsWith(R"(
What keeps growing

  2.00 MiB a second, and 256 MiB while profiled: Item, from Shop.listen
      128 samples (±18% by chance), half of them older than 64.0 s, the oldest 127 s
      at Shop.listen
      at App.main
      held by Shop.registry
      through Registry.listeners

  1.00 MiB a second, and 128 MiB while profiled: Item, from Shop.remember
      128 samples (±18% by chance), half of them older than 64.0 s, the oldest 127 s
      at Shop.remember

What holds the objects that grow
       256 MiB  Shop.registry
       192 MiB    Registry.listeners
      64.0 MiB    Registry.old
)"));
}

TEST_F(HeapReport, AFewUnevenSamplesGiveTheRateOfTheWholeTimeAndAFinding) {
    MadeChunk chunk = heap_chunk(0, 40);
    for (int64_t i = 1; i <= 40; i++) // 15 in the first half, and 25 in the second
        add_survivor(chunk, i, "Shop.listen", i <= 15 ? i * 20 * SECOND / 15 : (i + 10) * 20 * SECOND / 25,
                     1 << 20);
    chunk.event("contrail.Safepoint",
                {{"startTime", 38 * SECOND}, {"duration", MS}, {"collection", "G1Full"}});
    save("heap.jfr", chunk.bytes());
    const std::string report = jfrconv({"-o", "memory", "--json", "heap.jfr"}), key = "\"bytes_per_second\":";
    EXPECT_NEAR(std::stod(report.substr(report.find(key) + key.size())), 1 << 20, 100 << 10);
    EXPECT_THAT(jfrconv({"-o", "findings", "heap.jfr"}), HasSubstr("the Item that are made in Shop.listen"));
}

TEST_F(HeapReport, TheHolderIsTheFirstFieldOfTheUsersCode) {
    MadeChunk chunk = heap_chunk(0, 40);
    for (int64_t i = 1; i <= 40; i++) {
        add_survivor(chunk, i, "shop.Log.add", i * SECOND, 1 << 20);
        chunk.event("contrail.HeapPath",
                    {{"startTime", 40 * SECOND},
                     {"id", i},
                     {"path", "org.springframework.App.hook\njava.util.HashMap$Node[]\nshop.Log.entries\n"
                              "java.util.ArrayList.elementData\nshop.Entry.data\n"}});
    }
    chunk.event("contrail.Safepoint",
                {{"startTime", 38 * SECOND}, {"duration", MS}, {"collection", "G1Full"}});
    save("heap.jfr", chunk.bytes());
    EXPECT_THAT(jfrconv({"-o", "memory", "heap.jfr"}), HasSubstr(R"(
      held by shop.Log.entries
      through java.util.ArrayList.elementData
      through shop.Entry.data
      with the root org.springframework.App.hook
)"));
    EXPECT_THAT(jfrconv({"-o", "findings", "heap.jfr"}),
                testing::AllOf(HasSubstr("made in Log.add, held by shop.Log.entries\n"),
                               testing::Not(HasSubstr("live=paths"))));
}

MadeChunk old_object_chunk() {
    MadeChunk chunk({.producer = Producer::JDK, .duration = 100 * SECOND});
    chunk.declare("jdk.types.OldObject", false, "type:@Class");
    chunk.declare("jdk.OldObjectSample", true,
                  "startTime eventThread:@Thread stackTrace:@Stack allocationTime lastKnownHeapUsage "
                  "object:@jdk.types.OldObject");
    return chunk;
}

TEST_F(HeapReport, WhereTheJdksSamplesShowNoGrowthTheOldestAreNamed) {
    MadeChunk chunk = old_object_chunk();
    auto sample = [&](const char *stack, int64_t time) {
        chunk.event("jdk.OldObjectSample", {{"startTime", 100 * SECOND},
                                            {"stackTrace", stack},
                                            {"allocationTime", time},
                                            {"lastKnownHeapUsage", (time / SECOND * 10 + 9) << 20},
                                            {"object", "Item"}});
    };
    for (int64_t second = 0; second < 20; second++) sample("Shop.listen", second * SECOND);
    for (int64_t second : {30, 55}) sample("Other.work", second * SECOND);
    for (int64_t i = 0; i < 50; i++) sample("Cache.renew", 90 * SECOND + i * SECOND / 5);
    save("jdk.jfr", chunk.bytes());
    EXPECT_THAT(jfrconv({"-o", "memory", "jdk.jfr"}),
                HasSubstr("Most of the old samples are Item, from Shop.listen\n      20 samples"));
}

TEST_F(HeapReport, TheJdksSamplesShareTheHeapsGrowth) {
    MadeChunk chunk = old_object_chunk();
    for (int64_t written : {60, 100}) // by a dump, and at the end
        for (int64_t second = 0; second < written; second++) {
            const char *stack = second < 20 ? "Cache.fill" : second >= 90 ? "Cache.renew" : "Shop.listen";
            chunk.event("jdk.OldObjectSample", {{"startTime", written * SECOND},
                                                {"stackTrace", stack},
                                                {"allocationTime", second * SECOND},
                                                {"lastKnownHeapUsage", (second + 9) << 20},
                                                {"object", "Item"}});
        }
    save("jdk.jfr", chunk.bytes());
    std::string report = jfrconv({"-o", "memory", "jdk.jfr"});
    EXPECT_THAT(
        report,
        HasSubstr("1.00 MiB a second, and 100 MiB while profiled: Item, from Shop.listen\n      70 samples"));
    EXPECT_THAT(report, HasSubstr("rough shares"));
    EXPECT_THAT(report, testing::Not(HasSubstr("Cache.")));
}

} // namespace
