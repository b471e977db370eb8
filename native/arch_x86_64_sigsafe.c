#include "native/arch.h"

#include "native/memory.h"

#include <stddef.h>

struct cpu_frame frame_at_signal(struct memory_view *memory, uintptr_t context) {
    uintptr_t registers = context + offsetof(ucontext_t, uc_mcontext.gregs);
    return (struct cpu_frame){memory_word(memory, registers + REG_RIP * WORD),
                              memory_word(memory, registers + REG_RSP * WORD),
                              memory_word(memory, registers + REG_RBP * WORD)};
}

struct cpu_frame caller_of_bare_frame(struct memory_view *memory, struct cpu_frame frame, uintptr_t pushed) {
    return (struct cpu_frame){memory_word(memory, frame.sp + pushed), frame.sp + pushed + WORD, frame.fp};
}

struct cpu_frame caller_by_frame_pointer(struct memory_view *memory, uintptr_t fp) {
    return (struct cpu_frame){memory_word(memory, fp + WORD), fp + 2 * WORD, memory_word(memory, fp)};
}

// The length of `call r/m64` with this ModRM byte and the byte after it, or 0 for another instruction.
static unsigned indirect_call_length(uint8_t modrm, uint8_t sib) {
    unsigned mode = modrm >> 6, base = modrm & 7;
    if ((modrm >> 3 & 7) != 2) return 0;
    if (mode == 3) return 2;
    bool has_sib = base == 4, absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

bool follows_call(struct memory_view *memory, uintptr_t pc) {
    uint64_t before = memory_word(memory, pc - WORD);
    if ((uint8_t)(before >> 8 * (WORD - 5)) == 0xe8) return true;
    for (unsigned length = 2; length < WORD; length++) {
        uint64_t bytes = before >> 8 * (WORD - length);
        if ((uint8_t)bytes == 0xff && indirect_call_length(bytes >> 8, bytes >> 16) == length) return true;
    }
    return false;
}

// Compilers put other instructions between those of the prologue.
intptr_t size_of_locals(struct memory_view *memory, uintptr_t function) {
    enum {
        LONGEST_PROLOGUE = 96,
        SET_FP = 0xe58948,
        SUBTRACT_BYTE = 0xec8348,
        SUBTRACT_INT = 0xec8148,
        ADD_BYTE = 0xc48348
    };
    bool has_fp = false;
    for (uintptr_t at = function; at < function + LONGEST_PROLOGUE; at++) {
        uint64_t bytes = memory_word(memory, at), opcode = bytes & 0xffffff;
        has_fp |= opcode == SET_FP;
        if (has_fp && opcode == SUBTRACT_BYTE) return (int8_t)(bytes >> 24);
        if (has_fp && opcode == SUBTRACT_INT) return (int32_t)(bytes >> 24);
        if (has_fp && opcode == ADD_BYTE && (uint8_t)(bytes >> 24) == 0x80)
            return 0x80; // the short way to subtract 128
    }
    return has_fp ? 0 : -1;
}
