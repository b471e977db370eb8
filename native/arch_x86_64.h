// The inline half of arch.h on x86-64.
#pragma once

enum {
    DWARF_FP = 6,
    DWARF_SP = 7,
    DWARF_PC = 16,
    DWARF_REGISTERS = 17,
    SMALLEST_PAGE = 4096,
    RED_ZONE = 128,
    HAS_LINK_REGISTER = 0,
    BREAKPOINT_SIZE = 8,
};
#define RELOCATION_IS_CALL(type) ((type) == R_X86_64_JUMP_SLOT)
#define RELOCATION_IS_IMPORT(type)                                                                           \
    (RELOCATION_IS_CALL(type) || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)

#define CONTEXT_PC(context) ((context)->uc_mcontext.gregs[REG_RIP])

static inline struct cpu_frame interrupted_frame(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    struct cpu_frame frame = {(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                              (uintptr_t)registers[REG_RBP]};
    return frame;
}

static inline uintptr_t link_of(const struct cpu_frame *frame) {
    (void)frame;
    return 0;
}

static inline uintptr_t plain_return_address(uintptr_t address) {
    return address;
}

// One load, which leaves 0 if it faults.
#define GUARDED_LOAD(instruction, value, address)                                                            \
    __asm__ volatile("xorl %k0, %k0\n" WITH_FIXUP(instruction) : "=&r"(value) : "r"(address) : "cc")
#define LOAD_U64 "movq (%1), %0"
#define LOAD_U32 "movl (%1), %k0"
#define LOAD_U16 "movzwl (%1), %k0"
#define LOAD_U8 "movzbl (%1), %k0"
