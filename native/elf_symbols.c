#include "native/elf_symbols.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { LARGEST_NAME_TABLE = 1 << 30, SYMBOLS_AT_ONCE = 512 };

static bool is_function(const ElfW(Sym) * symbol) {
    int type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF && symbol->st_size &&
           symbol->st_size <= UINT32_MAX;
}

// `where` holds offsets into the file.
static int read_symbols(struct symbol_table *table, int fd, const struct dynamic_symbols *where) {
    if (where->names_size > LARGEST_NAME_TABLE) return -EFBIG;
    uint8_t *names = buffer_reserve(&table->names, where->names_size);
    int result = names ? file_read_at(fd, names, where->names_size, (off_t)where->names) : -ENOMEM;
    if (result) return result;
    table->names.size = where->names_size;
    buffer_text(&table->names);

    ElfW(Sym) symbols[SYMBOLS_AT_ONCE];
    for (size_t done = 0, count; done < where->count; done += count) {
        count = MIN(where->count - done, SYMBOLS_AT_ONCE);
        result = file_read_at(fd, symbols, count * sizeof *symbols,
                              (off_t)(where->symbols + done * sizeof *symbols));
        if (result) return result;
        for (const ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++) {
            if (!is_function(symbol) || !symbol->st_name || symbol->st_name >= where->names_size) continue;
            struct symbol entry = {symbol->st_value, (uint32_t)symbol->st_size, symbol->st_name};
            buffer_put(&table->symbols, &entry, sizeof entry);
        }
    }
    return 0;
}

static int read_section(int fd, const ElfW(Ehdr) * header, size_t index, ElfW(Shdr) * section) {
    if (index >= header->e_shnum) return -ENOEXEC;
    return file_read_at(fd, section, sizeof *section, (off_t)(header->e_shoff + index * sizeof *section));
}

static int locate_symbols(int fd, const struct build_id *loaded, struct dynamic_symbols *where) {
    ElfW(Ehdr) header;
    int result = file_read_at(fd, &header, sizeof header, 0);
    if (result) return result;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shentsize != sizeof(ElfW(Shdr)))
        return -ENOEXEC;

    ElfW(Shdr) section, symbols = {0};
    struct build_id id = {0};
    for (size_t index = 0; read_section(fd, &header, index, &section) == 0; index++) {
        if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && !symbols.sh_type))
            symbols = section;
        uint8_t notes[256];
        size_t size = MIN(section.sh_size, sizeof notes);
        if (section.sh_type == SHT_NOTE && !id.size &&
            file_read_at(fd, notes, size, (off_t)section.sh_offset) == 0)
            elf_find_build_id(notes, size, &id);
    }
    if (id.size != loaded->size || memcmp(id.bytes, loaded->bytes, id.size) != 0) return -ESTALE;
    if (!symbols.sh_type || read_section(fd, &header, symbols.sh_link, &section) != 0) return -ENOEXEC;
    *where = (struct dynamic_symbols){symbols.sh_offset, section.sh_offset,
                                      symbols.sh_size / sizeof(ElfW(Sym)), section.sh_size};
    return 0;
}

static int finish(struct symbol_table *table, int fd, int result) {
    close(fd);
    if (result) symbol_table_free(table);
    symbol_table_sort(table);
    return result;
}

int elf_symbols_from_file(struct symbol_table *table, const char *path, const struct build_id *loaded) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return -errno;
    struct dynamic_symbols where;
    int result = locate_symbols(fd, loaded, &where);
    return finish(table, fd, result ? result : read_symbols(table, fd, &where));
}

int elf_symbols_from_memory(struct symbol_table *table, const struct dynamic_symbols *exported,
                            uintptr_t mark_address, uintptr_t mark) {
    int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return -errno;
    int result = read_symbols(table, fd, exported);
    uintptr_t word;
    if (!result && mark_address &&
        (file_read_at(fd, &word, sizeof word, (off_t)mark_address) || word != mark))
        result = -ESTALE;
    return finish(table, fd, result);
}
