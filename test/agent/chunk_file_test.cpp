// Stops the writer after each of its system calls, as a kill would, and gives the file to the JDK's reader.
#include "profiled.h"

#include <fcntl.h>

extern "C" {
#include "jfr/chunk_file.h"

ssize_t __real_pwrite(int fd, const void *bytes, size_t size, off_t offset);
int __real_ftruncate(int fd, off_t length);
}

namespace {

std::function<void(bool resized)> after_call;

struct State {
    std::string bytes;
    size_t committed;
    bool before_resize = false;
};

// A sample with a thread of its own, so that every commit has a constant that its event needs.
void add_sample(jfr_batch *batch, uint8_t key, size_t name_size) {
    std::string name(name_size, 'n');
    buffer *thread = jfr_add_constant(batch, JFR_THREAD, key);
    const uint8_t start[] = {3, static_cast<uint8_t>(name_size | 0x80),
                             static_cast<uint8_t>(name_size >> 7 | 0x80),
                             static_cast<uint8_t>(name_size >> 14)};
    const uint8_t end[] = {key, 0, 0},
                  event[] = {13, JFR_EXECUTION_SAMPLE, 1, key, 0, 0, 7, 0, 0, 0, 0, 0, 0};
    buffer_put(thread, start, sizeof start);
    buffer_put(thread, name.data(), name.size());
    buffer_put(thread, end, sizeof end);
    buffer_put(&batch->events, event, sizeof event);
}

TEST(ChunkFile, IsWholeAfterEverySystemCallButThoseOfAResize) {
    TempDir dir;
    jfr_file file{};
    file.fd = open((dir / "live").c_str(), O_RDWR | O_CREAT, 0600);
    std::vector<State> states;
    size_t committed = 0;
    after_call = [&](bool resized) {
        // The two writes before an ftruncate are the window that cannot be closed.
        for (size_t back = 1; resized && back <= 2; back++) states[states.size() - back].before_resize = true;
        states.push_back({read_file(dir / "live"), committed});
    };
    jfr_batch batch{};
    for (int64_t chunk = 1; chunk <= 2; chunk++) {
        ASSERT_EQ(jfr_file_begin_chunk(&file, {chunk << 60, chunk}), 0);
        for (size_t name_size : {10, 700000}) {
            add_sample(&batch, committed + 1, name_size);
            ASSERT_EQ(jfr_file_commit(&file, &batch, 100), 0);
            committed++;
        }
    }
    ASSERT_EQ(jfr_file_trim(&file), 0);
    after_call = nullptr;
    jfr_batch_free(&batch);

    size_t checked = 0;
    for (const State &state : states) {
        if (state.before_resize) continue;
        write_file(dir / "state.jfr", state.bytes);
        Recording recording = read_recording(dir / "state.jfr");
        EXPECT_GE(recording.samples.size(), state.committed);
        EXPECT_EQ(recording.count_on(""), 0U);
        checked++;
    }
    EXPECT_GE(checked, 17U);
    EXPECT_EQ(states.size() - checked, 6U); // two growths and the trim
}

} // namespace

extern "C" ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    ssize_t result = __real_pwrite(fd, bytes, size, offset);
    if (after_call) after_call(false);
    return result;
}

extern "C" int __wrap_ftruncate(int fd, off_t length) {
    int result = __real_ftruncate(fd, length);
    if (after_call) after_call(true);
    return result;
}
