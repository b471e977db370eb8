// DWARF's numbers and encodings, as .eh_frame uses them.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    DW_CFA_nop = 0x00,
    DW_CFA_set_loc,
    DW_CFA_advance_loc1,
    DW_CFA_advance_loc2,
    DW_CFA_advance_loc4,
    DW_CFA_offset_extended,
    DW_CFA_restore_extended,
    DW_CFA_undefined,
    DW_CFA_same_value,
    DW_CFA_register,
    DW_CFA_remember_state,
    DW_CFA_restore_state,
    DW_CFA_def_cfa,
    DW_CFA_def_cfa_register,
    DW_CFA_def_cfa_offset,
    DW_CFA_def_cfa_expression,
    DW_CFA_expression,
    DW_CFA_offset_extended_sf,
    DW_CFA_def_cfa_sf,
    DW_CFA_def_cfa_offset_sf,
    DW_CFA_val_offset,
    DW_CFA_val_offset_sf,
    DW_CFA_val_expression,
    DW_CFA_AARCH64_negate_ra_state = 0x2d,
    DW_CFA_GNU_args_size = 0x2e,
    DW_CFA_GNU_negative_offset_extended,
    // These three have an operand in their low six bits.
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,
};

enum {
    DW_OP_deref = 0x06,
    DW_OP_and = 0x1a,
    DW_OP_plus = 0x22,
    DW_OP_shl = 0x24,
    DW_OP_ge = 0x2a,
    DW_OP_lit0 = 0x30,
    DW_OP_breg0 = 0x70,
};

enum {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128,
    DW_EH_PE_udata2,
    DW_EH_PE_udata4,
    DW_EH_PE_udata8,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2,
    DW_EH_PE_sdata4,
    DW_EH_PE_sdata8,
    DW_EH_PE_format = 0x0f,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_datarel = 0x30,
};

// A read past the end gives 0 and sets `failed`, which stays set. Signed values come in two's complement.
struct dwarf_cursor {
    const uint8_t *next;
    uint64_t left;
    uint64_t address; // of `next`, in the object
    bool failed;
};

// Splits off the next `size` bytes.
static inline struct dwarf_cursor dwarf_block(struct dwarf_cursor *cursor, uint64_t size) {
    if (cursor->failed || size > cursor->left) return *cursor = (struct dwarf_cursor){.failed = true};
    struct dwarf_cursor block = {cursor->next, size, cursor->address, false};
    *cursor = (struct dwarf_cursor){cursor->next + size, cursor->left - size, cursor->address + size, false};
    return block;
}

static inline uint64_t dwarf_fixed(struct dwarf_cursor *cursor, size_t size) {
    uint64_t value = 0;
    struct dwarf_cursor bytes = dwarf_block(cursor, size);
    if (!bytes.failed) memcpy(&value, bytes.next, size);
    return value;
}

static inline uint64_t dwarf_leb(struct dwarf_cursor *cursor, bool is_signed) {
    uint64_t value = 0, byte, shift = 0;
    do {
        byte = dwarf_fixed(cursor, 1);
        if (shift < 64) value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t dwarf_uleb(struct dwarf_cursor *cursor) {
    return dwarf_leb(cursor, false);
}

static inline uint64_t dwarf_sleb(struct dwarf_cursor *cursor) {
    return dwarf_leb(cursor, true);
}

static inline uint64_t dwarf_pointer(struct dwarf_cursor *cursor, uint64_t encoding) {
    uint64_t base = encoding & DW_EH_PE_pcrel ? cursor->address : 0;
    switch (encoding & ~(uint64_t)DW_EH_PE_pcrel) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return base + dwarf_fixed(cursor, 8);
    case DW_EH_PE_udata4: return base + dwarf_fixed(cursor, 4);
    case DW_EH_PE_sdata4: return base + (int32_t)dwarf_fixed(cursor, 4);
    case DW_EH_PE_udata2: return base + dwarf_fixed(cursor, 2);
    case DW_EH_PE_sdata2: return base + (int16_t)dwarf_fixed(cursor, 2);
    case DW_EH_PE_uleb128: return base + dwarf_uleb(cursor);
    case DW_EH_PE_sleb128: return base + dwarf_sleb(cursor);
    default: *cursor = (struct dwarf_cursor){.failed = true}; return 0;
    }
}
