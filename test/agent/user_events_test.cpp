#include "profiled.h"

#include <set>

using testing::EndsWith;

namespace {

using UserEvents = Profiled;

TEST_F(UserEvents, AnyBytesComeBackUnchanged) {
    Recording recording = profile(host({"@emit:before", "start,interval=1ms,file=out.jfr", "@spin:50",
                                        "@emit_every_kind", "@spin:50", "stop", "@emit:after"}));
    ASSERT_EQ(recording.user_events.size(), 3U);
    std::string every_byte;
    for (int i = 0; i < 2048; i++) every_byte += static_cast<char>(i);
    const Event &bytes = recording.user_events[0], &with_stack = recording.user_events[2];
    EXPECT_EQ(bytes.text("data"), every_byte);
    EXPECT_EQ(bytes.text("type"), "bytes \u20ac");
    EXPECT_EQ(bytes.thread(), "host");
    EXPECT_TRUE(bytes.stack->frames.empty());
    EXPECT_EQ(recording.user_events[1].fields.at("data"), "");
    EXPECT_EQ(with_stack.text("type"), "second");
    EXPECT_THAT(with_stack.stack->text, EndsWith(";emit_every_kind;emit_with_stack;"));
    EXPECT_EQ(with_stack.stack->root(), "_start");

    // They are on the samples' clock.
    auto spins = [&](bool before) {
        return recording.count([&](const Event &sample) {
            return sample.stack->has("spin") && (sample.time < bytes.time) == before;
        });
    };
    EXPECT_NEAR(spins(true), 50, 10);
    EXPECT_NEAR(spins(false), 50, 10);
}

TEST_F(UserEvents, FourThreadsInATightLoopLoseNone) {
    Recording recording = profile(host({"start,chunksize=4m,file=out.jfr", "@flood", "stop"}));
    std::set<std::string> distinct;
    for (const Event &event : recording.user_events) distinct.insert(event.text("data"));
    EXPECT_EQ(recording.user_events.size(), 40000U);
    EXPECT_EQ(distinct.size(), 40000U);
    EXPECT_GT(chunks_of(dir / "out.jfr").size(), 4U);
}

TEST_F(UserEvents, HaveTheNameOfTheirMoment) {
    Recording recording =
        profile(host({"start,event=cpu,interval=10s,file=out.jfr", "@emit_between_renames", "stop"}));
    EXPECT_EQ(recording.user_events.size(), 300U);
    for (const Event &event : recording.user_events) EXPECT_EQ(event.thread(), event.text("data"));
}

TEST_F(UserEvents, WorkUnderLdPreloadUntilTheExit) {
    Recording recording = profile(
        {build_path("test/bin/host"), "", "@emit:preloaded", "@spin:200"},
        {.environment = {"LD_PRELOAD=" + agent_library(), "ASPROF_COMMAND=start,interval=1ms,file=out.jfr"}});
    EXPECT_EQ(recording.user_events.at(0).text("data"), "preloaded");
    EXPECT_NEAR(recording.count_with("spin"), 200, 15);
    EXPECT_TRUE(recording.of_type("jdk.JVMInformation").empty());
}

TEST_F(UserEvents, StacksStayRightWhenTheTablesFill) {
    succeed(host({"start,cstack=dwarf,chunksize=0,memlimit=3m,file=out.jfr", "@new_stacks:110000", "stop"}));
    std::vector<std::string> chunks = chunks_of(dir / "out.jfr");
    ASSERT_EQ(chunks.size(), 2U);
    write_file(dir / "last.jfr", chunks.back());
    Recording recording = read_recording(dir / "last.jfr");
    EXPECT_GT(recording.user_events.size(), 1000U);
    for (const Event &event : recording.user_events) {
        int64_t path = 0;
        for (const Frame &frame : event.stack->frames)
            if (frame.method.rfind("go_", 0) == 0) path = path << 1 | (frame.method == "go_right");
        ASSERT_EQ(path, event.number("contextId"));
    }
}

} // namespace
