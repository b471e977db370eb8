// Compiles an object's DWARF call frame information into a table that a signal handler can use.
//
// Only the pc, sp and fp matter to a walk, so a row is 12 bytes. The whole of libjvm takes a few
// milliseconds.
#pragma once

#include "native/elf_image.h"

// How to find the canonical frame address (CFA), which is the caller's sp.
enum unwind_rule {
    UNWIND_NO_INFO,
    UNWIND_SP,          // sp + cfa_offset
    UNWIND_FP,          // fp + cfa_offset
    UNWIND_REALIGNED,   // stored at fp + cfa_offset; the caller's fp is stored at fp
    UNWIND_PLT,         // sp + 8, and 8 more from byte `cfa_offset` of each 16-byte entry
    UNWIND_SIGNAL,      // the kernel has saved the registers at sp
    UNWIND_OUTERMOST,   // the thread's first frame
    UNWIND_UNSUPPORTED, // another register, or another expression
};

enum { FP_UNCHANGED = 0, FP_LOST = INT16_MIN, RETURN_IN_LINK = 0, CFA_OFFSET_BITS = 24 };

// Holds from `address` up to the next row's.
struct unwind_row {
    uint32_t address;
    int32_t cfa_offset : CFA_OFFSET_BITS;
    uint32_t rule : 7, starts_function : 1;
    int16_t fp_offset;     // where the caller's fp is stored, from the CFA, or one of the two values above
    int16_t return_offset; // the same for the return address, or RETURN_IN_LINK
};

enum { UNWIND_BLOCK_BITS = 10 };

struct unwind_table {
    struct unwind_row *rows; // by address; the last is UNWIND_NO_INFO
    uint32_t count;
    uint32_t *blocks; // for each block of addresses from rows[0], the row that holds at its start
    uint32_t block_count;
};

struct cfi_input {
    const struct elf_region *regions;
    size_t region_count;
    uint64_t index;             // the address of .eh_frame_hdr, or 0
    const uint8_t *debug_frame; // for the functions that .eh_frame lacks
    size_t debug_frame_size;
};

// Nothing outside the input is read, and a damaged entry only loses its own function. Returns 0 or -ENOMEM.
int cfi_compile(struct unwind_table *table, const struct cfi_input *input);

// NULL outside the table. `address` is the object's own, without the bias. Signal-safe.
const struct unwind_row *unwind_table_find(const struct unwind_table *table, uint64_t address);

// The start of the function that holds an address, or the address itself where there is no information.
uint64_t unwind_table_function(const struct unwind_table *table, uint64_t address);

void unwind_table_free(struct unwind_table *table);
