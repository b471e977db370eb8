// Fills an empty symbol table with an ELF object's functions. Each returns 0 or a negative errno.
//
// Nothing is mapped or dereferenced: a file may be cut short, and an object unloaded, at any moment.
#pragma once

#include "native/elf_image.h"
#include "native/symbol_table.h"

// Reads .symtab, or else .dynsym. -ESTALE if the file has another build id than the loaded object.
int elf_symbols_from_file(struct symbol_table *table, const char *path, const struct build_id *loaded);

// Reads the exported symbols of an object that has no file. -ESTALE if the word at `mark_address`, unless
// that is 0, is no longer `mark`.
int elf_symbols_from_memory(struct symbol_table *table, const struct dynamic_symbols *exported,
                            uintptr_t mark_address, uintptr_t mark);
