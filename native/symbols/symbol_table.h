// Function names by address. A zeroed struct is an empty table.
#pragma once

#include "base/buffer.h"

struct symbol {
    uint64_t address;
    uint32_t size;
    uint32_t name; // an offset into `names`
};

struct symbol_table {
    struct buffer symbols; // of struct symbol
    struct buffer names;   // each ends in a NUL
};

// Call once, after the last symbol is in. Of several names for one address, the plainest is kept.
void symbol_table_sort(struct symbol_table *table);

// NULL in the gap between two functions: a neighbour's name would be a wrong one.
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

// By a symbol, or a C++ name without arguments. 0 if there is none.
uint64_t symbol_table_address(const struct symbol_table *table, const char *name);

void symbol_table_free(struct symbol_table *table);

// Whether an ELF symbol with these fields is a function of a known size.
bool symbol_is_function(unsigned info, unsigned section, uint64_t size);
