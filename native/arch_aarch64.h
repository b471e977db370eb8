// The inline half of arch.h on AArch64.
#pragma once

enum {
    DWARF_FP = 29,
    DWARF_SP = 31,
    DWARF_PC = 32,
    DWARF_REGISTERS = 33,
    SMALLEST_PAGE = 4096,
    RED_ZONE = 0,
    HAS_LINK_REGISTER = 1,
    BREAKPOINT_SIZE = 4,
    LINK_REGISTER = 30,
    INSTRUCTION = 4, // its size
};
#define RELOCATION_IS_CALL(type) ((type) == R_AARCH64_JUMP_SLOT)
#define RELOCATION_IS_IMPORT(type)                                                                           \
    (RELOCATION_IS_CALL(type) || (type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_ABS64)

#define CONTEXT_PC(context) ((context)->uc_mcontext.pc)

static inline uintptr_t link_of(const struct cpu_frame *frame) {
    return frame->link;
}

// Without the signature that pointer authentication puts in its top bits.
static inline uintptr_t plain_return_address(uintptr_t address) {
    return address & ((UINT64_C(1) << 48) - 1);
}

static inline struct cpu_frame interrupted_frame(const ucontext_t *context) {
    const mcontext_t *registers = &context->uc_mcontext;
    struct cpu_frame frame = {registers->pc, registers->sp, registers->regs[DWARF_FP],
                              plain_return_address(registers->regs[LINK_REGISTER])};
    return frame;
}

static inline bool is_direct_call(uint32_t instruction) {
    return instruction >> 26 == 0x25;
}

// One load, which leaves 0 if it faults.
#define GUARDED_LOAD(instruction, value, address)                                                            \
    __asm__ volatile("mov %0, xzr\n" WITH_FIXUP(instruction) : "=&r"(value) : "r"(address))
#define LOAD_U64 "ldr %0, [%1]"
#define LOAD_U32 "ldr %w0, [%1]"
#define LOAD_U16 "ldrh %w0, [%1]"
#define LOAD_U8 "ldrb %w0, [%1]"
