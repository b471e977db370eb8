// The kernel's function names.
#pragma once

#include "symbols/symbol_table.h"

#include <stdio.h>

// Fills an empty table from a file like /proc/kallsyms, and closes that. It takes NULL from a failed fopen.
// Returns 0 or a negative errno: -EACCES where the kernel hides its addresses.
int kernel_symbols_load(struct symbol_table *table, FILE *file);
