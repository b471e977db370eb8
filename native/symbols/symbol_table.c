#include "symbols/symbol_table.h"

#include "base/compare.h"
#include "symbols/demangle.h"

#include <elf.h>
#include <stdlib.h>

bool symbol_is_function(unsigned info, unsigned section, uint64_t size) {
    unsigned type = ELF64_ST_TYPE(info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && section != SHN_UNDEF && size && size <= UINT32_MAX;
}

static int compare_symbols(const void *a, const void *b) {
    return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

// `malloc` is plainer than `__libc_malloc`.
static bool is_plainer(const char *name, const char *other) {
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores) return underscores < other_underscores;
    return strlen(name) != strlen(other) ? strlen(name) < strlen(other) : strcmp(name, other) < 0;
}

void symbol_table_sort(struct symbol_table *table) {
    if (table->symbols.failed || table->names.failed) symbol_table_free(table);
    struct symbol *symbols = (struct symbol *)table->symbols.data;
    const char *names = (const char *)table->names.data;
    size_t count = table->symbols.size / sizeof *symbols, kept = 0, in_order = 1;
    while (in_order < count && symbols[in_order - 1].address <= symbols[in_order].address) in_order++;
    if (in_order < count) qsort(symbols, count, sizeof *symbols, compare_symbols);
    for (size_t i = 0; i < count; i++) {
        if (!kept || symbols[kept - 1].address != symbols[i].address) {
            symbols[kept++] = symbols[i];
            continue;
        }
        struct symbol *alias = &symbols[kept - 1];
        alias->size = MAX(alias->size, symbols[i].size);
        if (is_plainer(names + symbols[i].name, names + alias->name)) alias->name = symbols[i].name;
    }
    table->symbols.size = kept * sizeof *symbols;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    const struct symbol *symbols = (const struct symbol *)table->symbols.data;
    size_t low = 0, high = table->symbols.size / sizeof *symbols;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || address - symbols[low - 1].address >= symbols[low - 1].size) return NULL;
    return (const char *)table->names.data + symbols[low - 1].name;
}

void symbol_table_free(struct symbol_table *table) {
    buffer_free(&table->symbols);
    buffer_free(&table->names);
}

uint64_t symbol_table_address(const struct symbol_table *table, const char *name) {
    const char *last_part = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    const struct symbol *symbols = (const struct symbol *)table->symbols.data;
    struct buffer readable = {0};
    uint64_t address = 0;
    for (size_t i = 0; i < table->symbols.size / sizeof *symbols && !address; i++) {
        const char *symbol = (const char *)table->names.data + symbols[i].name;
        if (!strstr(symbol, last_part)) continue;
        readable.size = 0;
        if (!strchr(symbol, '.'))
            demangle(&readable, symbol); // with a dot, it is only a piece of the function
        if (strcmp(symbol, name) == 0 || strcmp(buffer_text(&readable), name) == 0)
            address = symbols[i].address;
    }
    buffer_free(&readable);
    return address;
}
