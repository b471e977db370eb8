// The kernel's function names.
#pragma once

#include "symbols/symbol_table.h"

// Fills an empty table from a file like /proc/kallsyms. Returns 0 or a negative errno: -EACCES where the
// kernel hides its addresses.
int kernel_symbols_load(struct symbol_table *table, const char *path);
