// Cut and corrupted inputs, in this process so that the sanitizers watch. --gtest_repeat tries new ones.
#include "shop.h"
#include "support/files.h"
#include "support/jdk.h"
#include "support/process.h"

#include <contrail_reader.h>
#include <gmock/gmock.h>
#include <random>
#include <sys/mman.h>
#include <unistd.h>

extern "C" {
#include "input/input.h"
#include "profile/formats/formats.h"
#include "profile/load/load.h"
}

namespace {

size_t random_below(size_t limit) {
    static std::mt19937 numbers; // the same in every run
    return numbers() % limit;
}

// Reads an input as jfrconv does, writes it in one of the formats, and repairs it.
class Conversion {
  public:
    explicit Conversion(const std::string &input) {
        const format &chosen = FORMATS[random_below(FORMAT_COUNT)];
        load_options options = {};
        options.kinds = ALL_KINDS;
        profile loaded;
        EXPECT_TRUE(profile_init(&loaded, chosen.keep, nullptr));
        loader_ = loader_create(&loaded, 0, &options);
        const input_handler handler = {this, nullptr, take_chunk, take_line, take_warning, nullptr};
        int fd = memfd_create("input", MFD_CLOEXEC);
        EXPECT_EQ(pwrite(fd, input.data(), input.size(), 0), static_cast<ssize_t>(input.size()));
        error failure;
        if (input_read(fd, "input", &handler, &failure)) complaints += failure.text;
        close(fd);
        loader_free(loader_);

        for (const totals &kind : loaded.facts[0].totals) samples += kind.count;
        view_options view = {};
        view.kinds = profile_kinds(&loaded) | KIND_BIT(KIND_CPU);
        view.total = true;
        view.flat = view.traces = 10;
        output out = {};
        EXPECT_EQ(chosen.write ? chosen.write(&loaded, &view, &out) : 0, 0) << chosen.name;
        buffer_free(&out.buffer);
        profile_free(&loaded);
    }

    uint64_t samples = 0;
    std::string complaints, repaired;

  private:
    static int take_chunk(void *data, const jfr_chunk *chunk, error * /*unused*/) {
        auto *self = static_cast<Conversion *>(data);
        // The input is mapped, where a read past its end would go unnoticed.
        std::vector<uint8_t> exact(chunk->bytes, chunk->bytes + chunk->size);
        jfr_chunk copy = {};
        EXPECT_EQ(jfr_chunk_open(&copy, exact.data(), exact.size()), 0);
        const jfr_chunk *used = copy.contents ? &copy : chunk;
        output out = {};
        jfr_chunk_repair(used, &out);
        self->repaired.append(buffer_text(&out.buffer), out.buffer.size);
        int status = loader_add_chunk(self->loader_, used);
        buffer_free(&out.buffer);
        jfr_chunk_free(&copy);
        return status;
    }

    static int take_line(void *data, const char *line, size_t size, error *failure) {
        return loader_add_line(static_cast<Conversion *>(data)->loader_, line, size, failure);
    }

    static void take_warning(void *data, const char *message) {
        static_cast<Conversion *>(data)->complaints += message;
    }

    loader *loader_;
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
        expect_a_sound_repair(cut);
    }
}

std::string corrupted(std::string bytes) {
    for (size_t left = 1 + random_below(4); left; left--) {
        size_t at = random_below(random_below(8) ? bytes.size() : std::min<size_t>(bytes.size(), 68));
        size_t size = std::min(1 + random_below(12), bytes.size() - at - 1);
        switch (random_below(5)) {
        case 0: bytes.replace(at, size, size, '\0'); break;
        case 1: bytes.replace(at, size, size, '\xff'); break;
        case 2: bytes.erase(at, size); break;
        default: bytes[at] = static_cast<char>(bytes[at] ^ 1 << random_below(8));
        }
    }
    return bytes;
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

} // namespace
