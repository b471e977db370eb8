// What is left of a recording after a kill, a full disk, or the loss of its file.
#include "profiled_with_files.h"

#include <csignal>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

using testing::HasSubstr;
using Numbers = std::vector<int>;

namespace {

class Recovery : public ProfiledWithFiles {
  protected:
    void record_and_kill(const std::string &file, const std::string &jfr, int number) {
        Process program(
            host({"start,file=" + file, "@emit:" + std::to_string(number), "status", "@sleep:60000"}),
            {.directory = dir.path()});
        ASSERT_TRUE(program.wait_for_output("running"));
        std::string payload = std::to_string(number);
        EXPECT_TRUE(eventually([&] { return read_file(dir / jfr).find(payload) != std::string::npos; }));
        program.signal(SIGKILL);
        program.wait();
    }
};

class FullDisk : public Recovery {
  protected:
    void SetUp() override {
        if (unshare(CLONE_NEWNS) != 0) GTEST_SKIP() << "mounting a small disk needs root";
        std::filesystem::create_directory(dir / "disk");
        ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
        ASSERT_EQ(mount("tmpfs", (dir / "disk").c_str(), "tmpfs", 0, "size=4m"), 0);
    }

    void TearDown() override { umount((dir / "disk").c_str()); }

    Recording read_joined(const std::string &folder) const {
        std::string joined;
        for (const std::string &name : names(folder))
            if (name.find(".jfr") != std::string::npos) joined += read_file(dir / folder + "/" + name);
        write_file(dir / "joined", joined);
        return read_recording(dir / "joined");
    }

    static size_t dropped_in(const Recording &recording) {
        size_t count = 0;
        for (const Event &event : recording.of_type("contrail.DroppedSamples"))
            count += event.number("count");
        return count;
    }

    // 300 events, of which the second hundred meet a full disk. No CPU sample is likely at this interval.
    void record_across_a_gap(const std::string &options) {
        outcome =
            succeed(host({"start,interval=1000s," + options, "@emit_slowly:100", "@sleep:300",
                          "@fill_disk:disk/fill", "@emit_slowly:100", "@sleep:600", "status",
                          "@delete_file:disk/fill", "@sleep:800", "@emit_slowly:100", "stop", "metrics"}));
        EXPECT_THAT(outcome, RanEveryCommand());
        EXPECT_THAT(outcome.out,
                    testing::ContainsRegex("ERROR. Could not write .*: No space left on device"));
        EXPECT_THAT(outcome.out, HasSubstr("Profiling is running"));
        Recording recording = read_joined("disk");
        EXPECT_GT(dropped_in(recording), 0U);
        EXPECT_EQ(dropped_in(recording), printed("samples_skipped_total"));
        EXPECT_NEAR(recording.user_events.size() + dropped_in(recording), 300, 1);
        Numbers numbers = numbers_in(recording);
        EXPECT_GE(std::count(numbers.begin(), numbers.end(), 99), 2);
    }
};

TEST_F(Recovery, ARestartKeepsTheLatestUnfinishedRecording) {
    record_and_kill("out.jfr", "out.jfr", 1111111);
    record_and_kill("out.jfr", "out.jfr", 2222222);
    outcome = succeed(host({"start,file=out.jfr", "@emit:3", "stop", "start,file=out.jfr", "@emit:4"}));
    EXPECT_THAT(outcome.out, HasSubstr("not finished. It is now " + dir / "out.unfinished.jfr"));
    EXPECT_EQ(names(), (Names{"out.jfr", "out.unfinished.jfr"}));
    EXPECT_EQ(numbers_in("out.unfinished.jfr"), Numbers{2222222});
    EXPECT_EQ(numbers_in("out.jfr"), Numbers{4});
}

TEST_F(Recovery, ACrashLoopKeepsTheLongRecordingThatBeganIt) {
    record_and_kill("out.jfr", "out.jfr", 1111111);
    std::filesystem::resize_file(dir / "out.jfr", 3 * std::filesystem::file_size(dir / "out.jfr"));
    const std::string first = read_file(dir / "out.jfr");
    for (int number : {2222222, 3333333, 4444444}) record_and_kill("out.jfr", "out.jfr", number);
    EXPECT_EQ(names(), (Names{"out.jfr", "out.unfinished.jfr", "out.unfinished.long.jfr"}));
    EXPECT_EQ(numbers_in("out.unfinished.jfr"), Numbers{3333333});
    EXPECT_TRUE(read_file(dir / "out.unfinished.long.jfr") == first);
}

TEST_F(Recovery, AnExecIsNoCrash) {
    succeed(host({"start,file=out.jfr", "@emit:1", "@exec"}));
    succeed(host({"start,file=out.jfr"}));
    EXPECT_EQ(names(), Names{"out.jfr"});
}

TEST_F(Recovery, AReportHasAJfrFileUntilItIsWritten) {
    record_and_kill("out.html", "out.html.jfr", 1111111);
    EXPECT_EQ(names(), Names{"out.html.jfr"});
    succeed(host({"start,file=out.html", "@emit:2", "stop", "resume,file=out.html", "@emit:3", "stop",
                  "dump,file=copy.jfr"}));
    EXPECT_EQ(names(), (Names{"copy.jfr", "out.html", "out.html.unfinished.jfr"}));
    EXPECT_EQ(numbers_in("out.html.unfinished.jfr"), Numbers{1111111});
    EXPECT_EQ(numbers_in("copy.jfr"), (Numbers{2, 3}));
}

TEST_F(Recovery, ADeletedFileIsWrittenAgainAtTheEnd) {
    succeed(host({"start,file=out.jfr", "@emit:1", "@delete_file:out.jfr", "@emit:2"}));
    EXPECT_EQ(numbers_in("out.jfr"), (Numbers{1, 2}));
}

TEST_F(Recovery, AFileThatTookItsPlaceIsLeftAlone) {
    Process program(
        host({"start,file=out.jfr", "@emit:1", "@delete_file:out.jfr", "@create_file:out.jfr", "stop"}),
        {.directory = dir.path()});
    std::string sibling = "out." + std::to_string(program.pid()) + ".jfr";
    EXPECT_THAT(program.wait().out, HasSubstr("Wrote " + dir / sibling));
    EXPECT_EQ(read_file(dir / "out.jfr"), "");
    EXPECT_EQ(numbers_in(sibling), Numbers{1});
}

TEST_F(Recovery, WithoutItsFolderARecordingIsSavedInTmpdir) {
    for (const auto &[file, jfr] :
         {std::pair("gone/out.jfr", "gone/out.jfr"), {"gone/out.html", "gone/out.html.jfr"}}) {
        std::filesystem::remove_all(dir / "tmp");
        for (const char *folder : {"gone", "tmp"}) std::filesystem::create_directory(dir / folder);
        outcome = succeed(host({std::string("start,file=") + file, "@emit:1",
                                std::string("@delete_file:") + jfr, "@delete_folder:gone"}),
                          {.environment = {"TMPDIR=" + dir / "tmp"}});
        ASSERT_EQ(names("tmp").size(), 1U) << outcome;
        std::string saved = "tmp/" + *names("tmp").begin();
        EXPECT_THAT(outcome.out, HasSubstr("recording is in " + dir / saved));
        EXPECT_EQ(numbers_in(saved), Numbers{1});
    }
}

TEST_F(Recovery, ALoopOutlastsTheLimitOnFileSize) {
    auto limit_files = [] {
        rlimit limit{100 << 10, 100 << 10};
        setrlimit(RLIMIT_FSIZE, &limit);
    };
    outcome = succeed(
        host({"start,loop=500ms,file=%n.jfr", "@emit_slowly:200", "@sleep:1200", "@emit:777", "stop"}),
        {.in_child = limit_files});
    EXPECT_THAT(outcome.out, HasSubstr(".jfr: File too large"));
    EXPECT_THAT(numbers_in(*names().rbegin()), testing::Contains(777));
}

TEST_F(FullDisk, ARecordingGoesOnAndCountsTheGap) {
    record_across_a_gap("file=disk/out.jfr");
}

TEST_F(FullDisk, SoDoesALoop) {
    record_across_a_gap("loop=200ms,file=disk/%n.jfr");
    for (const std::string &name : names("disk")) EXPECT_NE(read_file(dir / "disk/" + name), "") << name;
}

TEST_F(FullDisk, TheSpoolLosesNothing) {
    record_across_a_gap("file=disk/out.jfr,spool=spool");
    Recording uploads = read_joined("spool");
    EXPECT_EQ(uploads.user_events.size(), 300U);
    EXPECT_EQ(dropped_in(uploads), 0U);
}

TEST_F(FullDisk, ADeletedRecordingGivesUpItsRoomAndIsSaved) {
    succeed(host({"start,file=disk/out.jfr", "@emit_slowly:500", "dump", "@fill_disk:disk/fill",
                  "@emit_slowly:50", "@delete_file:disk/out.jfr", "@sleep:1000", "@delete_file:disk/fill",
                  "@emit:777"}));
    EXPECT_THAT(numbers_in("disk/out.jfr"), testing::IsSupersetOf({0, 499, 777}));
}

TEST_F(FullDisk, AReportThatCannotBeWrittenLeavesItsRecording) {
    outcome =
        succeed(host({"start,file=disk/out.html", "@emit:1", "dump,collapsed", "@fill_disk:disk/fill"}));
    EXPECT_THAT(outcome.out, HasSubstr("The recording is in " + dir / "disk/out.html.jfr"));
    EXPECT_EQ(numbers_in("disk/out.html.jfr"), Numbers{1});
}

} // namespace
