// The CPU, as far as walking a stack needs it. Signal-safe.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define WORD ((uintptr_t)sizeof(uintptr_t))

// The registers that identify a frame.
struct cpu_frame {
    uintptr_t pc, sp, fp;
};

struct memory_view;

// The frame that a signal interrupted, given the address of its ucontext_t.
struct cpu_frame frame_at_signal(struct memory_view *memory, uintptr_t context);

// The caller of a function that has just been entered, and has pushed `pushed` bytes since.
struct cpu_frame caller_of_bare_frame(struct memory_view *memory, struct cpu_frame frame, uintptr_t pushed);

// The caller of a function that keeps a frame pointer.
struct cpu_frame caller_by_frame_pointer(struct memory_view *memory, uintptr_t fp);

// Moves a frame of code that has no unwind information to its likely caller. That code begins at `lowest`.
// False if the instructions give no clue.
bool caller_by_instructions(struct memory_view *memory, struct cpu_frame *frame, bool interrupted,
                            uintptr_t lowest);

// In DWARF's order.
void context_registers(const ucontext_t *context, uintptr_t *registers);

// Whether the instruction before `pc` can be a call, as it is before every return address.
bool follows_call(struct memory_view *memory, uintptr_t pc);

// The bytes that the prologue of a function with a frame pointer sets aside, or -1 if there is no such
// prologue.
intptr_t size_of_locals(struct memory_view *memory, uintptr_t function);

#if defined(__x86_64__)
#include "native/arch_x86_64.h"
#else
#error "This architecture has no file yet"
#endif
