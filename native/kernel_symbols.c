#include "native/kernel_symbols.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// The file gives no sizes. A function ends at the next, but one that ends a module must not cover the gap.
enum { LARGEST_FUNCTION = 1 << 17 };

// A line is "ADDRESS TYPE NAME", perhaps followed by a tab and a module.
static void add_line(struct symbol_table *table, const char *line) {
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (!address || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ') return;
    const char *name = rest + 3;
    if (strncmp(name, "__pfx_", 6) == 0) return; // the padding before a function
    struct symbol symbol = {address, LARGEST_FUNCTION, (uint32_t)table->names.size};
    buffer_put(&table->symbols, &symbol, sizeof symbol);
    buffer_put(&table->names, name, strcspn(name, "\t\n"));
    buffer_put_byte(&table->names, '\0');
}

int kernel_symbols_load(struct symbol_table *table, FILE *file) {
    if (!file) return -errno;
    char line[1024], block[1 << 15];
    setvbuf(file, block, _IOFBF, sizeof block);
    while (fgets(line, sizeof line, file)) add_line(table, line);
    fclose(file);
    int result = table->symbols.failed || table->names.failed ? -ENOMEM : table->symbols.size ? 0 : -EACCES;
    symbol_table_sort(table);
    return result;
}
