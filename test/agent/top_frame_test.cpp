// Made-up stacks under a made-up blob of stubs.
#include <gtest/gtest.h>

extern "C" {
#include "agent/hotspot/top_frame.h"
}

namespace {

#if defined(__x86_64__)

class StubCallers : public testing::Test {
  protected:
    enum { ARRAY_COPY = 64, DIGEST = 256, LATER_STUB = 384, BLOB_SIZE = 512 };

    StubCallers() {
        layout.code.low = address_of(code.data());
        layout.code.high = layout.code.low + code.size();
        layout.blob_size = 0;
        layout.blob_frame_words = 4;
        layout.blob_name = 8;
        const int32_t size = BLOB_SIZE;
        const uintptr_t name = address_of("StubRoutines");
        memcpy(&code[layout.blob_size], &size, sizeof size);
        memcpy(&code[layout.blob_name], &name, sizeof name);
    }

    static uintptr_t address_of(const void *place) { return reinterpret_cast<uintptr_t>(place); }

    // Puts a call of that stub outside the blob, and gives its return address.
    uintptr_t call_of(int32_t stub) {
        const int32_t end = BLOB_SIZE + stub, distance = stub - end;
        code[end - 5] = 0xe8;
        memcpy(&code[end - 4], &distance, sizeof distance);
        return address_of(&code[end]);
    }

    uintptr_t likeliest_return_in_digest(uintptr_t fp) {
        caller_candidates callers{};
        cpu_frame frame = {address_of(&code[DIGEST + 40]), address_of(stack.data()), fp};
        stub_callers(&layout, layout.code.low, frame, true, nullptr, &callers);
        return callers.list[0].frame.pc;
    }

    vm_layout layout{};
    std::vector<uint8_t> code = std::vector<uint8_t>(1024);
    std::vector<uintptr_t> stack = std::vector<uintptr_t>(256);
};

TEST_F(StubCallers, AFramelessStubPassesOverOtherStubsCalls) {
    stack[0] = call_of(LATER_STUB);
    stack[1] = call_of(ARRAY_COPY);
    stack[3] = call_of(DIGEST);
    EXPECT_EQ(likeliest_return_in_digest(0), stack[3]);
}

TEST_F(StubCallers, SoDoesOneWithAFrame) {
    stack[0] = call_of(ARRAY_COPY);
    stack[9] = call_of(DIGEST);
    EXPECT_EQ(likeliest_return_in_digest(address_of(&stack[8])), stack[9]);
}

TEST_F(StubCallers, AndOneThatUsesRbpForATable) {
    stack[5] = call_of(ARRAY_COPY);
    stack[60] = address_of(&stack[64]);
    stack[65] = call_of(DIGEST);
    EXPECT_EQ(likeliest_return_in_digest(0), stack[65]);
}

#endif

} // namespace
