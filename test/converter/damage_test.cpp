// Cut and corrupted inputs, in this process so that the sanitizers watch. --gtest_repeat tries new ones.
#include "fuzz/mutation.h"
#include "support/files.h"
#include "support/jdk.h"
#include "support/process.h"
#include "support/shop.h"

#include <contrail_reader.h>
#include <gmock/gmock.h>

extern "C" {
#include "fuzz/conversion.h"
}

namespace {

// Reads an input as jfrconv does, writes it in one of the formats, and repairs it.
struct Conversion {
    explicit Conversion(const std::string &input) {
        conversion run = {};
        run.format = &FORMATS[random_below(FORMAT_COUNT)];
        run.view.total = true;
        conversion_run(&run, input.data(), input.size());
        samples = run.samples;
        complaints = buffer_text(&run.complaints);
        repaired.assign(buffer_text(&run.repaired.buffer), run.repaired.buffer.size);
        conversion_free(&run);
    }

    uint64_t samples;
    std::string complaints, repaired;
};

void expect_a_sound_repair(const Conversion &damaged) {
    if (damaged.repaired.empty()) return;
    Conversion again(damaged.repaired);
    EXPECT_EQ(again.complaints, "");
    EXPECT_EQ(again.samples, damaged.samples);
}

// The second of two equal chunks is cut.
void try_cuts(const std::string &chunk, size_t cuts) {
    const uint64_t whole = Conversion(chunk).samples;
    ASSERT_GT(whole, 0U);
    for (size_t i = 0; i < cuts && !testing::Test::HasFailure(); i++) {
        size_t size = 1 + random_below(chunk.size() - 1);
        SCOPED_TRACE("cut at " + std::to_string(size));
        Conversion cut(chunk + chunk.substr(0, size));
        EXPECT_NE(cut.complaints, "");
        EXPECT_GE(cut.samples, whole);
        EXPECT_LE(cut.samples, 2 * whole);
        EXPECT_NE(cut.repaired, "");
        expect_a_sound_repair(cut);
    }
}

void try_corruptions(const std::string &input, size_t times) {
    for (size_t i = 0; i < times && !testing::Test::HasFailure(); i++)
        expect_a_sound_repair(Conversion(corrupted(input)));
}

TEST(Damage, ToAMadeRecording) {
    for (bool is_unusual : {false, true}) {
        std::string chunk = shop({.is_unusual = is_unusual}).bytes();
        try_cuts(chunk, 200);
        try_corruptions(chunk, 1000);
    }
}

TEST(Damage, ToARecordingOfManyLikeEvents) {
    MadeChunk chunk;
    for (int i = 0; i < 5000; i++)
        chunk.samples(1, "A.a").event("jdk.ObjectAllocationInNewTLAB",
                                      {{"stackTrace", "A.a"}, {"tlabSize", i}});
    try_corruptions(chunk.bytes(), 100);
}

TEST(Damage, ToARecordingOfTheJdk) {
    TempDir dir;
    Outcome javac =
        run({newest_jdk().tool("javac"), "-J-XX:StartFlightRecording=filename=a.jfr,settings=profile", "-d",
             ".", source_path("test/converter/Workload.java")},
            {dir.path()});
    ASSERT_EQ(javac.status, 0) << javac;
    try_cuts(read_file(dir / "a.jfr"), 15);
    try_corruptions(read_file(dir / "a.jfr"), 30);
}

TEST(Damage, ToCompressedInputs) {
    TempDir dir;
    write_file(dir / "a.jfr", shop().bytes());
    for (const Command &command : {Command{"gzip", "-c", "a.jfr"},
                                   {"zstd", "-c", "a.jfr"},
                                   {"lz4", "-c", "a.jfr"},
                                   {"zip", "-q", "-", "a.jfr"}}) {
        REQUIRE_OUTSIDE(on_path(command[0]), command[0]);
        const std::string packed = run(Command{"sh", "-c", "\"$@\" | cat", "sh"} + command, {dir.path()}).out;
        EXPECT_EQ(Conversion(packed).complaints, "");
        EXPECT_EQ(Conversion(packed).samples, Conversion(shop().bytes()).samples);
        for (int i = 0; i < 50; i++)
            EXPECT_NE(Conversion(packed.substr(0, random_below(packed.size() / 2))).complaints, "");
        try_corruptions(packed, 200);
    }
}

TEST(Damage, ToCollapsedText) {
    const std::string text = "a/B.run_[j];a/B$$Lambda.0x1.get_[i];byte[]_[k] 3\r\nstd::sort;libc.so.6 "
                             "18446744073709551615\n\n;x;; 1\nend 2";
    for (int i = 0; i < 1000; i++) {
        Conversion read(corrupted(text));
        EXPECT_TRUE(read.samples || !read.complaints.empty());
    }
}

TEST(Damage, AChunkThatLostItsMetadataBorrowsThatOfTheOneBefore) {
    TempDir dir;
    const std::string second = MadeChunk({.start = START + SECOND}).samples(7, "A.a").parts(0).first;
    write_file(dir / "a.jfr", MadeChunk().samples(3, "A.a").bytes() + second);
    std::map<std::string, uint64_t> by_leaf;
    contrail_message message;
    auto add = [](void *sums, const contrail_samples *samples) {
        (*static_cast<decltype(by_leaf) *>(sums))[samples->frames[0].name] += samples->count;
    };
    EXPECT_EQ(contrail_read((dir / "a.jfr").c_str(), nullptr, add, &by_leaf, &message),
              CONTRAIL_READ_IN_PART);
    EXPECT_THAT(message.text, testing::HasSubstr("bytes are lost"));
    EXPECT_EQ(by_leaf, (std::map<std::string, uint64_t>{{"A.a", 10}}));
}

TEST(Damage, AnEventThatIsLeftOutMakesTheReadingPartial) {
    TempDir dir;
    write_file(dir / "a.jfr",
               MadeChunk().event("jdk.ObjectAllocationSample", {{"weight", INT64_MAX}}).bytes());
    contrail_message message;
    auto ignore = [](void *, const contrail_samples *) {};
    EXPECT_EQ(contrail_read((dir / "a.jfr").c_str(), nullptr, ignore, nullptr, &message),
              CONTRAIL_READ_IN_PART);
    EXPECT_THAT(message.text, testing::HasSubstr("1 of its events cannot be read"));
}

} // namespace
