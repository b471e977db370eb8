#include "debug_file.h"

#include "base/compare.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_NESTING = 256 };

struct unit_range {
    uint64_t low, high;
    Dwarf_Die unit;
};

bool debug_file_open(struct debug_file *file, const char *path) {
    *file = (struct debug_file){0};
    // The path comes from a recording, and opening a device or a pipe can do things.
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0) return false;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    if (!file->elf) close(file->fd);
    if (elf_kind(file->elf) != ELF_K_ELF) debug_file_close(file);
    const void *id;
    ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &id) : 0;
    for (ssize_t i = 0; i < MIN(size, (ssize_t)sizeof file->build_id / 2); i++)
        snprintf(file->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    return file->elf;
}

void debug_file_close(struct debug_file *file) {
    if (!file->elf) return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    close(file->fd);
    symbol_table_free(&file->symbols);
    buffer_free(&file->units);
    *file = (struct debug_file){0};
}

static Elf_Scn *section_named(const struct debug_file *file, const char *name, GElf_Shdr *header) {
    size_t names;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0) return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
        if (found && !strcmp(found, name) && header->sh_type != SHT_NOBITS) return section;
    }
    return NULL;
}

bool debug_file_has_section(const struct debug_file *file, const char *name) {
    return section_named(file, name, &(GElf_Shdr){0});
}

const char *debug_file_link(const struct debug_file *file) {
    return file->elf ? dwelf_elf_gnu_debuglink(file->elf, &(GElf_Word){0}) : NULL;
}

static void read_symbols(struct debug_file *file) {
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(section_named(file, ".symtab", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = symbol_is_function(symbol.st_info, symbol.st_shndx, symbol.st_size)
                               ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
                               : NULL;
        if (!name || !*name) continue;
        struct symbol entry = {symbol.st_value, (uint32_t)symbol.st_size, (uint32_t)file->symbols.names.size};
        buffer_put(&file->symbols.symbols, &entry, sizeof entry);
        buffer_put(&file->symbols.names, name, strlen(name) + 1);
    }
    symbol_table_sort(&file->symbols);
}

const char *debug_file_symbol(struct debug_file *file, uint64_t address) {
    if (file->elf && !file->is_read) read_symbols(file);
    file->is_read = true;
    return symbol_table_find(&file->symbols, address);
}

static int by_low(const void *a, const void *b) {
    return COMPARE(((const struct unit_range *)a)->low, ((const struct unit_range *)b)->low);
}

// Not by .debug_aranges, which Clang leaves out. Code that the linker has dropped lies at 0.
static void read_units(struct debug_file *file) {
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    struct unit_range range;
    for (Dwarf_CU *unit = NULL;
         file->dwarf && !dwarf_get_units(file->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL);) {
        Dwarf_Addr base;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.unit, at, &base, &range.low, &range.high)) > 0;)
            if (range.low && range.low < range.high) buffer_put(&file->units, &range, sizeof range);
    }
    if (file->units.size) qsort(file->units.data, file->units.size / sizeof range, sizeof range, by_low);
}

static int compare_to_range(const void *address, const void *range) {
    const struct unit_range *unit = range;
    return *(const uint64_t *)address < unit->low ? -1 : *(const uint64_t *)address >= unit->high;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *name_of(Dwarf_Die *function) {
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute attribute;
    for (size_t i = 0; !name && i < COUNT_OF(names); i++)
        name = dwarf_formstring(dwarf_attr_integrate(function, names[i], &attribute));
    return name;
}

// The functions found so far, outermost first.
struct descent {
    uint64_t address;
    Dwarf_Files *files;
    struct source_place *places;
    size_t count, most;
};

// An inlined function tells where its caller stands.
static void enter_function(struct descent *descent, Dwarf_Die *function) {
    if (descent->count) {
        struct source_place *caller = &descent->places[descent->count - 1];
        caller->line = (int)number_of(function, DW_AT_call_line);
        caller->file = dwarf_filesrc(descent->files, number_of(function, DW_AT_call_file), NULL, NULL);
    }
    const char *name = name_of(function);
    descent->places[descent->count++] = (struct source_place){.function = name ? name : "[inlined]"};
}

// Namespaces and types have no addresses, but may hold functions. So may functions: a lambda's, or a nested
// one.
static bool descend(struct descent *descent, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    for (int more = depth < DEEPEST_NESTING ? dwarf_child(parent, &die) : 1; more == 0;
         more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, descent->address) > 0) {
            if (is_function && descent->count == descent->most) return true;
            if (is_function) enter_function(descent, &die);
            descend(descent, &die, depth + 1);
            return true;
        }
        if (!descent->count && dwarf_haschildren(&die) > 0 && tag != DW_TAG_inlined_subroutine &&
            descend(descent, &die, depth + 1))
            return true;
    }
    return false;
}

size_t debug_file_places(struct debug_file *file, uint64_t address, struct source_place *places,
                         size_t most) {
    if (file->elf && !file->dwarf) read_units(file);
    struct unit_range *range = file->units.size
                                   ? bsearch(&address, file->units.data, file->units.size / sizeof *range,
                                             sizeof *range, compare_to_range)
                                   : NULL;
    if (!range) return 0;
    struct descent descent = {.address = address, .places = places, .most = most};
    dwarf_getsrcfiles(&range->unit, &descent.files, NULL);
    descend(&descent, &range->unit, 0);
    if (descent.count == most) return most; // the line may be of a function further in
    if (!descent.count) places[descent.count++] = (struct source_place){0};
    Dwarf_Line *line = dwarf_getsrc_die(&range->unit, address);
    if (line && dwarf_lineno(line, &places[descent.count - 1].line) == 0)
        places[descent.count - 1].file = dwarf_linesrc(line, NULL, NULL);
    return descent.count;
}
