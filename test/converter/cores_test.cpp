// jfrconv uses several cores, and its output does not depend on them.
#include "converting.h"

#include <random>
#include <sched.h>

namespace {

class Cores : public Converting {
  protected:
    void SetUp() override {
        cpu_set_t cores;
        ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
        if (CPU_COUNT(&cores) < 2) GTEST_SKIP() << "this process has one core";
        save("in.jfr", chunk(1) + chunk(2));
    }

    // Enough to fill many blocks between the threads, with contexts that are redefined on the way. The
    // stacks make a checkpoint that is large enough to be read ahead.
    static std::string chunk(int number) {
        MadeChunk made({.producer = Producer::CONTRAIL, .start = START + number * SECOND});
        std::mt19937 random(number);
        for (int i = 0; i < SAMPLES; i++) {
            if (i % 500 == 0) made.context(1 + i / 500 % 4, {"endpoint", "/" + std::to_string(i % 7)});
            const std::string stack = "Main.main;A.a;B.b;C.c;D.d;E.e;F.f;G.g;Shop.step" +
                                      std::to_string(random() % 100) + ";Cart.add" +
                                      std::to_string(random() % 100);
            made.samples(1, stack,
                         {{"startTime", int64_t{i} * (SECOND / SAMPLES)},
                          {"contextId", random() % 5},
                          {"sampledThread", "worker-" + std::to_string(random() % 8)}});
        }
        return made.bytes();
    }

    std::string output(const Command &prefix, const Command &flags) {
        succeed(prefix + Command{build_path("bin/jfrconv")} + flags + Command{"in.jfr", "out"});
        return read_file(dir / "out");
    }

    static constexpr int SAMPLES = 40'000;
};

TEST_F(Cores, EachFormatHasTheSameBytesOnOneAndOnAll) {
    const Command one_core = {"taskset", "-c", std::to_string(sched_getcpu())};
    EXPECT_EQ(total({"in.jfr"}), 2U * SAMPLES);
    for (const Command &flags :
         std::vector<Command>{{"-o", "html"},
                              {"-o", "html", "-X", ".*step1.*"},
                              {"-o", "collapsed", "--group-by", "thread,label:endpoint"},
                              {"-o", "pb.gz"},
                              {"-o", "otlp"},
                              {"-o", "summary"}})
        EXPECT_TRUE(output(one_core, flags) == output({}, flags)) << flags[1];
}

// A thread's stack is as large as this limit, so none fits in the address space.
TEST_F(Cores, WithNoRoomForAThreadItUsesOne) {
    const Command flags = {"-o", "html"};
    EXPECT_TRUE(output({"prlimit", "--stack=2000000000", "--as=1000000000"}, flags) == output({}, flags));
}

TEST_F(Cores, AWriteThatFailsOnAnotherThreadLeavesTheOldFile) {
    save("out.txt", "old");
    Outcome outcome =
        run({"sh", "-c", "trap '' XFSZ; exec prlimit --fsize=600000 \"$0\" --threads in.jfr out.txt",
             build_path("bin/jfrconv")},
            {dir.path()});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("File too large"));
    EXPECT_EQ(read_file(dir / "out.txt"), "old");
    EXPECT_EQ(shell("ls -A"), "in.jfr\nout.txt\n");
}

} // namespace
