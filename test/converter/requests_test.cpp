// The explaining of requests, from made recordings in which every time is known.
#include "converting.h"

#include <cmath>

namespace {

// By the formula in docs/recording-format.md.
int bucket_of(int64_t ns) {
    int bucket = 32;
    while (std::ldexp(32 + (bucket + 1) % 32, (bucket + 1) / 32 - 1) <= static_cast<double>(ns)) bucket++;
    return bucket;
}

const std::string COMPUTING = "shop/Cart.serve;shop/Cart.total",
                  SLEEPING = "shop/Cart.serve;shop/Stock.poll;java/lang/Thread.sleep",
                  AWAITING = "shop/Cart.serve;java/util/concurrent/FutureTask.get;sun/misc/Unsafe.park";

// Times are in milliseconds.
class RequestChunk : public MadeChunk {
  public:
    explicit RequestChunk(int64_t start = START) : MadeChunk({Producer::CONTRAIL, start, 10 * SECOND}) {
        setting("contrail.Request", "enabled", "true");
        event("jdk.JVMInformation", {{"pid", 7}, {"jvmStartTime", 1}});
    }

    void count(const std::string &name, int64_t duration, int count) {
        event("contrail.RequestCounts",
              {{"name", name},
               {"longest", duration * MS},
               {"buckets", std::to_string(bucket_of(duration * MS)) + ":" + std::to_string(count)}});
    }

    void request(int id, int64_t start, int64_t duration, Fields more = {}) {
        more.insert(more.end(), {{"startTime", start * MS},
                                 {"duration", duration * MS},
                                 {"threadTime", duration * MS},
                                 {"eventThread", "http"},
                                 {"requestId", id},
                                 {"name", "GET /cart"}});
        event("contrail.Request", more);
    }

    void task(int id, const std::string &thread, int64_t queued, int64_t start, int64_t end) {
        event("contrail.RequestTask", {{"startTime", start * MS},
                                       {"duration", (end - start) * MS},
                                       {"queueTime", (start - queued) * MS},
                                       {"eventThread", thread},
                                       {"requestId", id}});
    }

    // One in the middle of each 2 ms.
    void looks(int id, const std::string &thread, int64_t start, int64_t end, const std::string &stack,
               int64_t run_queue = 0) {
        for (int64_t time = start + 1; time < end; time += 2)
            event("contrail.RequestSample", {{"startTime", time * MS},
                                             {"eventThread", thread},
                                             {"stackTrace", stack},
                                             {"requestId", id},
                                             {"cause", stack == COMPUTING ? "cpu" : "futex"},
                                             {"period", 2 * MS},
                                             {"runQueueTime", time == start + 1 ? 0 : run_queue * MS}});
    }

    void wait(int64_t start, int64_t end, const std::string &waker) {
        event("contrail.Wait", {{"startTime", start * MS},
                                {"duration", (end - start) * MS},
                                {"eventThread", "http"},
                                {"stackTrace", AWAITING},
                                {"lockId", start + 1},
                                {"previousOwner", waker}});
    }

    void pause(int64_t start, int64_t end) {
        event("contrail.Safepoint",
              {{"startTime", start * MS}, {"duration", (end - start) * MS}, {"collection", "G1 Young"}});
    }
};

class ExplainedRequests : public Converting {
  protected:
    void SetUp() override { REQUIRE_OUTSIDE(on_path("jq"), "jq"); }

    std::string query(const std::string &arguments, const std::string &filter) {
        return shell("jfrconv -o requests --json " + arguments + " | jq -r '" + filter + "'");
    }

    // A line for each request, longest first: "cpu 10 http, ...".
    std::string parts_of(const MadeChunk &chunk) {
        save("a.jfr", chunk.bytes());
        return query("a.jfr", R"jq(.requests[].slowest[] | [.parts[] | "\(.reason) \(.ns / 1e6) \(.thread)"]
                                   | join(", "))jq");
    }
};

TEST_F(ExplainedRequests, PercentilesAreWithinTwoPercent) {
    RequestChunk chunk;
    for (int64_t millis = 1; millis < 1'000'000; millis += 1 + millis / 9) {
        chunk.count(std::to_string(millis), millis, 2);
        chunk.count(std::to_string(millis), 2 * millis, 1);
    }
    save("a.jfr", chunk.bytes());
    EXPECT_EQ(
        query("a.jfr",
              "[.requests[] | .p50_ns / (.name | tonumber) / 1e6] | length > 100, min > 0.984, max < 1.016"),
        "true\ntrue\ntrue\n");
}

TEST_F(ExplainedRequests, TheExcessFollowsTheHistogramAndNotTheKeptRequests) {
    RequestChunk chunk;
    chunk.count("GET /cart", 4, 990);
    chunk.count("GET /cart", 104, 9);
    chunk.count("GET /cart", 404, 1);
    chunk.request(1, 0, 4);
    chunk.looks(1, "http", 0, 4, COMPUTING);
    chunk.request(2, 100, 104);
    chunk.looks(2, "http", 100, 104, COMPUTING);
    chunk.looks(2, "http", 104, 204, SLEEPING);
    chunk.request(3, 1000, 404);
    chunk.looks(3, "http", 1000, 1404, COMPUTING);
    chunk.pause(1002, 1402);
    save("a.jfr", chunk.bytes());
    EXPECT_EQ(query("a.jfr", ".requests[] | .count, .kept, .max_ns, (.excess.parts[:2][] | .reason, "
                             "(.ns / 2e6 | round * 2))"),
              "1000\n3\n404000000\nsleep\n90\ngc\n40\n");
    EXPECT_THAT(
        jfrconv({"-o", "requests", "a.jfr"}),
        testing::ContainsRegex("GET /cart   1,000 requests   p50 4\\.0. ms   p99 4\\.0. ms   max 404 ms\n"
                               "  The slowest 1% take 13. ms more than the median:\n"
                               " +[0-9.]+ ms  sleep      Stock.poll:11\n"
                               " +[0-9.]+ ms  gc         G1 Young\n"));
    EXPECT_EQ(query("--latency 300 a.jfr",
                    ".requests[] | .excess.count, .excess.parts[0].reason, (.slowest | length)"),
              "1\ngc\n1\n");
}

TEST_F(ExplainedRequests, AWaitBecomesTheChainOfTasksThatEndedIt) {
    RequestChunk chunk;
    chunk.request(1, 0, 100);
    chunk.wait(0, 100, "second");
    chunk.task(1, "first", 0, 0, 20);
    chunk.looks(1, "first", 0, 20, COMPUTING);
    chunk.task(1, "beside", 0, 0, 90); // it finished early, so nobody waited for it
    chunk.looks(1, "beside", 0, 90, SLEEPING);
    chunk.task(1, "second", 20, 70, 100);
    chunk.looks(9, "second", 20, 70, COMPUTING);
    chunk.looks(1, "second", 70, 100, SLEEPING);
    EXPECT_EQ(parts_of(chunk), "queue 50 second, sleep 30 second, cpu 20 first\n");
    EXPECT_EQ(query("a.jfr", ".requests[].slowest[].parts[0].blocker | .thread, .stack[0]"),
              "second\nshop/Cart.total\n");
}

TEST_F(ExplainedRequests, AWaitThatAnotherThreadEndsIsNoWaitForATask) {
    RequestChunk chunk;
    chunk.request(1, 0, 100);
    chunk.wait(0, 100, "other");
    chunk.task(1, "worker", 0, 0, 100);
    chunk.looks(1, "worker", 0, 100, COMPUTING);
    EXPECT_EQ(parts_of(chunk), "wait 100 http\n");
}

TEST_F(ExplainedRequests, ARequestThatItsThreadHasLeftGoesOnInItsTasks) {
    RequestChunk chunk;
    chunk.request(1, 0, 100, {{"threadTime", 10 * MS}});
    chunk.looks(1, "http", 0, 10, COMPUTING);
    chunk.looks(2, "http", 10, 100, COMPUTING);
    chunk.task(1, "worker", 40, 40, 100);
    chunk.looks(1, "worker", 40, 100, SLEEPING);
    EXPECT_EQ(parts_of(chunk), "sleep 60 worker, unknown 30 null, cpu 10 http\n");
}

TEST_F(ExplainedRequests, AWakerIsExplainedByTheSamplesOfItsOwnRequest) {
    RequestChunk chunk;
    chunk.request(1, 20, 80);
    chunk.wait(20, 100, "loader");
    chunk.looks(2, "loader", 10, 12, SLEEPING);
    for (int64_t time : {30, 60, 90}) // it has not moved
        chunk.event("contrail.RequestSample",
                    {{"startTime", time * MS}, {"eventThread", "loader"}, {"requestId", 2}});
    save("a.jfr", chunk.bytes());
    EXPECT_THAT(jfrconv({"-o", "requests", "a.jfr"}), HasSubstr("woken by loader in Stock.poll"));
}

// A future wakes its latest waiter first, and that helps to wake the others.
TEST_F(ExplainedRequests, AWaiterThatPassesAWakeOnIsNotBlamed) {
    RequestChunk chunk;
    chunk.declare("contrail.Hold", true,
                  "startTime eventThread:@Thread stackTrace:@Stack lockId release:boolean");
    const std::string joining = "shop/Cart.serve;java/util/concurrent/CompletableFuture.join";
    auto wait = [&](const char *waiter, int64_t start, int64_t end, const char *waker,
                    const std::string &wake) {
        chunk.event("contrail.Wait", {{"startTime", start * MS},
                                      {"duration", (end - start) * MS},
                                      {"eventThread", waiter},
                                      {"stackTrace", joining + ";sun/misc/Unsafe.park"},
                                      {"lockId", end},
                                      {"previousOwner", waker}});
        chunk.event("contrail.Hold", {{"startTime", end * MS},
                                      {"eventThread", waker},
                                      {"stackTrace", wake},
                                      {"lockId", end},
                                      {"release", 1}});
    };
    wait("late", 95, 100, "loader", "shop/Stock.load");
    wait("early", 10, 101, "late", joining + ";sun/misc/Unsafe.unpark");
    wait("earliest", 0, 102, "unrecorded", joining + ";sun/misc/Unsafe.unpark");
    save("a.jfr", chunk.bytes());
    EXPECT_EQ(roots({"--profile", "blame", "--total", "--group-by", "label:blocker.method", "a.jfr"}),
              (Totals{{"[blocker.method=Stock.load]", (5 + 90 + 100) * MS},
                      {"[blocker.method=Cart.serve]", 3 * MS}}));
}

TEST_F(ExplainedRequests, AWakerInTheJdkIsNamedByWhatCausedTheWake) {
    RequestChunk chunk;
    chunk.declare("contrail.Hold", true,
                  "startTime eventThread:@Thread stackTrace:@Stack lockId release:boolean");
    chunk.event("contrail.Wait", {{"duration", 90 * MS},
                                  {"eventThread", "main"},
                                  {"stackTrace", "shop/Cart.serve;sun/misc/Unsafe.park"},
                                  {"lockId", 1},
                                  {"previousOwner", "reader"}});
    chunk.event("contrail.Hold",
                {{"startTime", 90 * MS},
                 {"eventThread", "reader"},
                 {"stackTrace", "java/lang/Thread.run;sun/net/Reader.onBody;"
                                "java/util/concurrent/FutureTask.set;sun/misc/Unsafe.unpark"},
                 {"lockId", 1},
                 {"release", 1}});
    save("a.jfr", chunk.bytes());
    EXPECT_EQ(roots({"--profile", "blame", "--total", "--group-by", "label:blocker.method", "a.jfr"}),
              (Totals{{"[blocker.method=Reader.onBody]", 90 * MS}}));
    EXPECT_THAT(summary({"--profile", "blame", "a.jfr"}), testing::Not(HasSubstr("mostly in Unsafe.unpark")));
}

TEST_F(ExplainedRequests, APauseCountsOnlyWhereItHeldTheRequestUp) {
    RequestChunk chunk;
    chunk.request(1, 0, 100);
    chunk.wait(0, 100, "other");
    chunk.pause(10, 50);
    chunk.request(2, 200, 50);
    chunk.wait(200, 250, "other");
    chunk.pause(210, 249);
    chunk.pause(500, 530);
    EXPECT_EQ(parts_of(chunk), "wait 100 http\ngc 39 http, wait 11 http\n");
    EXPECT_EQ(query("a.jfr", ".stalls[] | .duration_ns / 1e6, .between_requests"),
              "40\nfalse\n39\nfalse\n30\ntrue\n");
    EXPECT_THAT(jfrconv({"-o", "requests", "a.jfr"}),
                HasSubstr("1 of them, with 30.0 ms, struck between requests"));
}

TEST_F(ExplainedRequests, AStallIsThrottlingOnlyIfTheCgroupSaysSo) {
    RequestChunk chunk;
    chunk.request(1, 0, 100);
    chunk.looks(1, "http", 0, 100, COMPUTING, 1);
    chunk.request(2, 2000, 90);
    chunk.event("contrail.Stall", {{"startTime", 2005 * MS}, {"duration", 80 * MS}});
    chunk.event("contrail.Throttling",
                {{"startTime", 2000 * MS}, {"duration", 100 * MS}, {"throttledTime", 80 * MS}});
    chunk.request(3, 4000, 80);
    chunk.event("contrail.Stall", {{"startTime", 4000 * MS}, {"duration", 80 * MS}});
    EXPECT_THAT(split(parts_of(chunk), '\n'),
                testing::ElementsAre(testing::AllOf(HasSubstr("cpu 50 "), HasSubstr("run_queue 50 ")),
                                     "throttled 80 http, unknown 10 http", "unknown 80 http"));
}

TEST_F(ExplainedRequests, ThrottlingTakesTheGapsAndThePausesThatItCaused) {
    RequestChunk chunk;
    chunk.request(1, 0, 300);
    chunk.event("contrail.Throttling", {{"duration", 300 * MS}, {"throttledTime", 280 * MS}});
    chunk.request(2, 2000, 100);
    chunk.pause(2000, 2100);
    chunk.event("contrail.Stall", {{"startTime", 2005 * MS}, {"duration", 90 * MS}});
    chunk.event("contrail.Throttling",
                {{"startTime", 2000 * MS}, {"duration", 100 * MS}, {"throttledTime", 90 * MS}});
    chunk.request(3, 4000, 80);
    chunk.event("contrail.Throttling",
                {{"startTime", 4000 * MS}, {"duration", 100 * MS}, {"throttledTime", 10 * MS}});
    EXPECT_EQ(parts_of(chunk), "throttled 300 http\nthrottled 90 http, gc 10 http\nunknown 80 http\n");
}

TEST_F(ExplainedRequests, OnlyARequestThatNeverEndsIsOpen) {
    RequestChunk first, second(START + 10 * SECOND);
    for (int id : {1, 2, 3}) first.request(id, 9000, 500 + id, {{"open", 1}});
    second.request(1, -1000, 3000);
    second.request(2, -1000, 2000, {{"open", 1}});
    second.request(3, -1000, 1500, {{"abandoned", 1}});
    save("a.jfr", first.bytes() + second.bytes());
    EXPECT_EQ(query("a.jfr", ".requests[].slowest[] | .duration_ns / 1e6, .open"),
              "3000\nfalse\n2000\ntrue\n");
    EXPECT_THAT(jfrconv({"-o", "requests", "a.jfr"}), HasSubstr("Still open after 2.00 s"));
}

TEST_F(ExplainedRequests, AStarInANameCanBeMatchedAlone) {
    RequestChunk chunk;
    for (const char *name : {"GET /**", "GET /cart"}) chunk.count(name, 1, 1);
    save("a.jfr", chunk.bytes());
    EXPECT_EQ(query(R"(--tag 'GET /\*\*' a.jfr)", ".requests[].name"), "GET /**\n");
}

TEST_F(ExplainedRequests, TheCallersOfOneHelperForIoAreToldApart) {
    RequestChunk chunk;
    chunk.declare("contrail.RequestSample", true,
                  "startTime eventThread:@Thread stackTrace:@Stack requestId cause:@contrail.types.Cause "
                  "peer:String period");
    chunk.request(1, 0, 100);
    for (int64_t time = 1; time < 100; time += 2)
        chunk.event("contrail.RequestSample",
                    {{"startTime", time * MS},
                     {"eventThread", "http"},
                     {"stackTrace",
                      (time < 70 ? "shop/Stock.load" : "shop/Rates.load") + std::string(";shop/Db.query")},
                     {"requestId", 1},
                     {"cause", "socket"},
                     {"peer", "db:5432"},
                     {"period", 2 * MS}});
    save("a.jfr", chunk.bytes());
    EXPECT_THAT(
        query("a.jfr", ".requests[].slowest[].parts[] | .ns / 1e6, .text"),
        testing::MatchesRegex("70\ndb:5432, in Db.query.*, from Stock.load\n30\n.*, from Rates.load\n"));
}

TEST_F(ExplainedRequests, FiltersTakeEveryThreadOfARequest) {
    RequestChunk chunk;
    chunk.count("GET /cart", 10, 9);
    chunk.count("GET /cart", 100, 1);
    chunk.count("GET /pay", 20, 1);
    chunk.request(1, 0, 100);
    chunk.task(1, "worker", 0, 50, 90);
    chunk.request(2, 200, 10);
    chunk.request(3, 300, 20, {{"name", "GET /pay"}});
    auto sample = [&](const char *stack, const char *thread, int64_t time) {
        chunk.samples(1, stack, {{"sampledThread", thread}, {"startTime", time * MS}});
    };
    sample("A.slow", "http", 10);
    sample("A.before", "worker", 40);
    sample("A.task", "worker", 60);
    sample("A.quick", "http", 205);
    sample("A.pay", "http", 305);
    save("a.jfr", chunk.bytes());
    EXPECT_EQ(collapsed({"--latency", "50", "a.jfr"}), (Totals{{"A.slow", 1}, {"A.task", 1}}));
    EXPECT_EQ(collapsed({"--slowest", "10", "a.jfr"}), (Totals{{"A.slow", 1}, {"A.task", 1}, {"A.pay", 1}}));
    EXPECT_EQ(collapsed({"--tag", "* /cart", "a.jfr"}),
              (Totals{{"A.slow", 1}, {"A.task", 1}, {"A.quick", 1}}));
    EXPECT_THAT(said, HasSubstr("about 10 requests match, and this has the samples of the 2 that were kept"));
    EXPECT_THAT(refusal({"-o", "requests", "--tag", "GET", "a.jfr"}),
                HasSubstr("no request has the name 'GET'"));
    EXPECT_THAT(refusal({"-o", "requests", "--where", "a=b", "a.jfr"}), HasSubstr("takes whole requests"));
    EXPECT_THAT(refusal({"--slowest", "0", "a.jfr"}), HasSubstr("--slowest takes a percentage"));
}

TEST_F(ExplainedRequests, ADiffComparesEachRequestAndNotTheirSum) {
    RequestChunk before, after;
    before.count("GET /cart", 10, 1000);
    before.count("GET /old", 1, 1);
    before.request(1, 0, 10);
    before.looks(1, "http", 0, 10, COMPUTING);
    after.count("GET /cart", 30, 10);
    after.request(1, 0, 30);
    after.looks(1, "http", 0, 10, COMPUTING);
    after.looks(1, "http", 10, 30, SLEEPING);
    save("a.jfr", before.bytes());
    save("b.jfr", after.bytes());
    EXPECT_EQ(query("--diff a.jfr b.jfr", ".requests[] | .name, .before.count, .after.count, "
                                          "(.parts[:1][] | .reason, (.ns / 1e6 | round))"),
              "GET /cart\n1000\n10\nsleep\n20\nGET /old\n1\nnull\n");
    EXPECT_THAT(jfrconv({"--diff", "-o", "requests", "a.jfr", "b.jfr"}),
                testing::AllOf(HasSubstr("1,000 -> 10 requests"), HasSubstr("Only before: GET /old"),
                               testing::ContainsRegex("\\+[0-9.]+ ms  sleep      Stock.poll")));
}

TEST_F(ExplainedRequests, AContextOfANativeProgramIsARequest) {
    succeed({build_path("test/bin/tagged"), "start,requests,file=c.jfr"});
    EXPECT_EQ(said, "");
    EXPECT_EQ(
        query("c.jfr", R"(.requests[] | .name, .open, any(.slowest[].parts[]; .stack | index("main")))"),
        "endpoint=/cart,tenant=Zoë\n1\ntrue\n");
}

TEST_F(ExplainedRequests, TheSpansOfOtherRecordingsAreRequests) {
    MadeChunk chunk;
    chunk.setting("jdk.ExecutionSample", "wall", "10000000");
    save("none.jfr", chunk.samples(1, COMPUTING).bytes());
    EXPECT_THAT(refusal({"-o", "requests", "none.jfr"}), HasSubstr("Record with --requests"));
    chunk.event("profiler.Span", {{"duration", 30 * MS}, {"eventThread", "main"}, {"tag", "import"}});
    chunk.event("profiler.WallClockSample", {{"startTime", 5 * MS},
                                             {"sampledThread", "main"},
                                             {"stackTrace", SLEEPING},
                                             {"state", "STATE_SLEEPING"},
                                             {"samples", 2}});
    EXPECT_EQ(parts_of(chunk), "sleep 20 main, unknown 10 main\n");
    EXPECT_EQ(query("a.jfr", ".requests[] | .name, .count"), "import\n1\n");
}

} // namespace
