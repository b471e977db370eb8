// Reasons from frames alone, and the user's own code.
#include "converting.h"

namespace {

class Explaining : public Converting {
  protected:
    void wait(const std::string &stack, int samples = 1, const char *state = "STATE_SLEEPING") {
        chunk.event(
            "profiler.WallClockSample",
            {{"sampledThread", "main"}, {"stackTrace", stack}, {"state", state}, {"samples", samples}});
    }

    void finish() {
        save("a.jfr", chunk.setting("jdk.ExecutionSample", "wall", "10000000")
                          .setting("jdk.ExecutionSample", "interval", "10000000")
                          .bytes());
    }

    const std::string park = ";java/util/concurrent/locks/LockSupport.park;jdk/internal/misc/Unsafe.park";
    MadeChunk chunk;
};

TEST_F(Explaining, AnotherProfilersWaitsAreToldByTheirFrames) {
    wait("shop/Cart.get;java/util/concurrent/locks/ReentrantLock.lock" + park, 1);
    wait("shop/Cart.get;java/util/concurrent/CompletableFuture.get" + park, 2);
    wait("java/util/concurrent/ThreadPoolExecutor.getTask" + park, 4);
    wait("shop/Cart.get;java/lang/Thread.sleep", 8);
    wait("shop/Cart.get;sun/nio/ch/SocketDispatcher.read0;libc.so`read", 16);
    wait("shop/Cart.get;java/io/FileInputStream.read;libc.so`read", 32);
    wait("shop/Cart.get;libodd.so`mystery", 64);
    wait("shop/Cart.get", 128, "STATE_RUNNABLE");
    wait("app`work;libc.so`pthread_mutex_lock", 256);
    finish();
    EXPECT_EQ(roots({"--wall", "--group-by", "reason", "a.jfr"}), (Totals{{"[lock]", 257},
                                                                          {"[wait]", 2},
                                                                          {"[idle]", 4},
                                                                          {"[sleep]", 8},
                                                                          {"[socket]", 16},
                                                                          {"[file]", 32},
                                                                          {"[unknown]", 64},
                                                                          {"[cpu]", 128}}));
    EXPECT_EQ(total({"--wall", "--where", "reason=s*", "a.jfr"}), 24u);
}

TEST_F(Explaining, TheSummaryNamesTheUsersFrameAndLeavesOutIdleTime) {
    wait("shop/Cart.get;org/hibernate/Pool.take;java/util/concurrent/locks/ReentrantLock.lock" + park, 3);
    wait("java/util/concurrent/ThreadPoolExecutor.getTask" + park, 7);
    finish();
    EXPECT_THAT(summary({"a.jfr"}),
                testing::AllOf(HasSubstr("[wall]: 30.0 ms"),
                               HasSubstr("Without 70.0 ms of threads that were idle"),
                               HasSubstr("100.0%  lock       Cart.get"), Not(HasSubstr("Unsafe"))));
    EXPECT_THAT(summary({"--idle", "a.jfr"}), HasSubstr("70.0%  [idle]"));
    EXPECT_THAT(summary({"--mine", "org.hibernate", "a.jfr"}), HasSubstr("lock       Pool.take"));
}

TEST_F(Explaining, AWaitForTheJdksHttpClientIsForASocket) {
    const std::string future = ";java/util/concurrent/CompletableFuture.get" + park;
    const std::string spring =
        "shop/Cart.get;org/springframework/http/client/JdkClientHttpRequest.executeInternal";
    wait("shop/Cart.get;jdk/internal/net/http/HttpClientImpl.send" + future, 1);
    wait(spring + future, 2);
    wait("shop/Cart.get;jdk/internal/net/http/ResponseSubscribers$HttpResponseInputStream.current;"
         "java/util/concurrent/locks/AbstractQueuedSynchronizer$ConditionObject.await" +
             park,
         4);
    wait(spring + ";shop/Body.write" + future, 8);
    finish();
    EXPECT_EQ(roots({"--wall", "--group-by", "reason", "a.jfr"}), (Totals{{"[socket]", 7}, {"[wait]", 8}}));
}

TEST_F(Explaining, TheJdksIdleParksAreLeftOutToo) {
    MadeChunk jdk({.producer = Producer::JDK});
    for (const std::string caller : {"shop/Cart.get;java/util/concurrent/locks/ReentrantLock.lock",
                                     "java/util/concurrent/ThreadPoolExecutor.getTask"})
        jdk.event("jdk.ThreadPark", {{"duration", (caller[0] == 's' ? 30 : 700) * MS},
                                     {"eventThread", "main"},
                                     {"stackTrace", caller + park}});
    save("a.jfr", jdk.bytes());
    EXPECT_THAT(summary({"a.jfr"}),
                testing::AllOf(HasSubstr("[park]: 30.0 ms"), HasSubstr("Without 700 ms")));
    EXPECT_THAT(summary({"--idle", "a.jfr"}), HasSubstr("[park]: 730 ms"));
}

TEST_F(Explaining, AFindingNamesTheHolderOfEachOfItsLocks) {
    MadeChunk jdk({.producer = Producer::JDK, .duration = 10 * SECOND});
    jdk.declare("jdk.JavaMonitorEnter", true,
                "startTime duration eventThread:@Thread stackTrace:@Stack monitorClass:@Class "
                "previousOwner:@Thread address");
    auto block = [&](int64_t start, int64_t seconds, const char *stack, const char *owner) {
        jdk.event("jdk.JavaMonitorEnter", {{"startTime", start * SECOND},
                                           {"duration", seconds * SECOND},
                                           {"eventThread", "main"},
                                           {"stackTrace", stack},
                                           {"monitorClass", "shop/Table"},
                                           {"previousOwner", owner},
                                           {"address", start + 1}});
    };
    block(0, 4, "shop/Prices.get", "reloader");
    block(5, 3, "shop/Stock.count", "syncer");
    save("a.jfr", jdk.bytes());
    EXPECT_THAT(jfrconv({"-o", "findings", "a.jfr"}),
                testing::ContainsRegex("For 4.00 s of that, .*reloader\n +For 3.00 s of that, .*syncer\n"));
}

// The overhead budget has made each sample count 20 times.
TEST_F(Explaining, WidenedSamplesAreNotTakenForMany) {
    auto record = [&](const char *name, int samples) {
        MadeChunk made({.producer = Producer::CONTRAIL, .duration = 20 * SECOND});
        made.declare("contrail.Overhead", true, "startTime wallFactor");
        made.declare("profiler.WallClockSample", true,
                     "startTime sampledThread:@Thread stackTrace:@Stack state:@State samples:int atOnce");
        made.event("contrail.Overhead", {{"startTime", SECOND}, {"wallFactor", 20}});
        made.event("profiler.WallClockSample",
                   {{"sampledThread", "worker"},
                    {"stackTrace", "java/util/concurrent/ThreadPoolExecutor.getTask" + park},
                    {"state", "STATE_SLEEPING"},
                    {"samples", 400},
                    {"atOnce", 1}});
        for (int i = 0; i < samples; i++)
            made.event("profiler.WallClockSample",
                       {{"startTime", i * SECOND},
                        {"sampledThread", "main"},
                        {"stackTrace", "shop/Cart.get;sun/nio/ch/SocketDispatcher.read0"},
                        {"state", "STATE_SLEEPING"},
                        {"samples", 20},
                        {"atOnce", 20}});
        save(name, made.setting("jdk.ExecutionSample", "wall", "50000000").bytes());
    };
    record("a.jfr", 7);
    record("b.jfr", 9);
    EXPECT_THAT(summary({"a.jfr"}), HasSubstr("[wall]: 7.00 s in about 7 samples,"));
    EXPECT_THAT(jfrconv({"-o", "findings", "a.jfr"}), HasSubstr("rests on about 7 wall-clock samples"));
    // 1.96 times the root of 7 + 9.
    EXPECT_THAT(summary({"--diff", "a.jfr", "b.jfr"}), HasSubstr("within the noise of ±7.84 s"));
}

TEST_F(Explaining, TheCopiesOfAWaitAreNotTakenForMany) {
    auto record = [&](const char *name, int waits) {
        MadeChunk made({.producer = Producer::CONTRAIL, .duration = 20 * SECOND});
        for (int i = 0; i < waits * 10; i++)
            made.event("jdk.JavaMonitorEnter", {{"startTime", i / 10 * SECOND},
                                                {"duration", 10 * MS},
                                                {"eventThread", "main"},
                                                {"stackTrace", "shop/Cart.get"}});
        save(name, made.bytes());
    };
    record("a.jfr", 7);
    record("b.jfr", 9);
    EXPECT_THAT(summary({"--diff", "a.jfr", "b.jfr"}), HasSubstr("within the noise of ±784 ms"));
}

TEST_F(Explaining, LibraryTimeIsChargedToTheUsersMethod) {
    chunk.samples(6,
                  "shop/Main.run;shop/Main.run;shop/Cart.format;com/google/Json.write;java/util/HashMap.put");
    chunk.samples(3, "shop/Main.run;java/util/HashMap.put");
    chunk.samples(1, "java/lang/Thread.run;shop/Main$$Lambda$7/0x0000000800c03000.run");
    finish();
    EXPECT_THAT(summary({"a.jfr"}), testing::AllOf(HasSubstr(R"(
  Your methods, with the libraries that they call
       60.0 ms    60.0%  shop.Cart.format
       30.0 ms    30.0%  shop.Main.run

  Your methods, with all that they call
       90.0 ms    90.0%  shop.Main.run
       60.0 ms    60.0%  shop.Cart.format
)"),
                                                   HasSubstr("shop.Main$$Lambda.run")));
}

} // namespace
