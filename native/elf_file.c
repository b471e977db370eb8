#include "native/elf_file.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SECTION_IS_COMPRESSED = 1 << 11 }; // SHF_COMPRESSED, which old headers lack

enum { LARGEST_SECTION = 1 << 27 };

static const ElfW(Shdr) * section_at(const struct elf_file *file, size_t index) {
    return index < file->sections.size / sizeof(ElfW(Shdr)) ? (const ElfW(Shdr) *)file->sections.data + index
                                                            : NULL;
}

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset;
}

static int append(const struct elf_file *file, uint64_t offset, uint64_t size, struct buffer *content) {
    if (!holds(file, offset, size)) return -ENOEXEC;
    if (size > LARGEST_SECTION) return -EFBIG;
    uint8_t *room = buffer_reserve(content, size);
    int result = room ? file_read_at(file->fd, room, size, (off_t)offset) : -ENOMEM;
    if (!result) content->size += size;
    return result;
}

static struct build_id build_id_of(const struct elf_file *file) {
    struct build_id id = {0};
    const ElfW(Shdr) * section;
    for (size_t index = 0; !id.size && (section = section_at(file, index)); index++) {
        uint8_t notes[256];
        size_t size = MIN(section->sh_size, sizeof notes);
        if (section->sh_type == SHT_NOTE &&
            file_read_at(file->fd, notes, size, (off_t)section->sh_offset) == 0)
            elf_find_build_id(notes, size, &id);
    }
    return id;
}

int elf_file_open(struct elf_file *file, const char *path, const struct build_id *loaded) {
    *file = (struct elf_file){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    ElfW(Ehdr) header;
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0) return -errno;
    file->size = status.st_size;
    int result = file_read_at(file->fd, &header, sizeof header, 0);
    if (result) return result;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shentsize != sizeof(ElfW(Shdr)))
        return -ENOEXEC;
    result = append(file, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)), &file->sections);
    if (result) return result;
    const ElfW(Shdr) *names = section_at(file, header.e_shstrndx);
    if (names) append(file, names->sh_offset, names->sh_size, &file->section_names);
    buffer_text(&file->section_names);
    struct build_id id = build_id_of(file);
    return id.size == loaded->size && memcmp(id.bytes, loaded->bytes, id.size) == 0 ? 0 : -ESTALE;
}

void elf_file_close(struct elf_file *file) {
    if (file->fd >= 0) close(file->fd);
    buffer_free(&file->sections);
    buffer_free(&file->section_names);
}

bool elf_file_begins_as(const struct elf_file *file, const struct elf_image *image) {
    uint8_t start[1024];
    size_t size = image->region_count ? MIN(image->regions[0].size, sizeof start) : 0;
    return size && file_read_at(file->fd, start, size, 0) == 0 &&
           !memcmp(start, image->regions[0].bytes, size);
}

void elf_file_read_section(const struct elf_file *file, const char *name, struct buffer *content) {
    const ElfW(Shdr) * section;
    for (size_t index = 0; (section = section_at(file, index)); index++)
        if (section->sh_type == SHT_PROGBITS && !(section->sh_flags & SECTION_IS_COMPRESSED) &&
            section->sh_name < file->section_names.size &&
            strcmp((const char *)file->section_names.data + section->sh_name, name) == 0)
            break;
    if (section) append(file, section->sh_offset, section->sh_size, content);
}

unsigned elf_file_symbols(const struct elf_file *file, struct dynamic_symbols *where) {
    const ElfW(Shdr) * section, *symbols = NULL;
    for (size_t index = 0; (section = section_at(file, index)); index++)
        if (section->sh_type == SHT_SYMTAB || (section->sh_type == SHT_DYNSYM && !symbols)) symbols = section;
    if (!symbols || !(section = section_at(file, symbols->sh_link)) ||
        !holds(file, symbols->sh_offset, symbols->sh_size) ||
        !holds(file, section->sh_offset, section->sh_size))
        return 0;
    *where = (struct dynamic_symbols){symbols->sh_offset, section->sh_offset,
                                      symbols->sh_size / sizeof(ElfW(Sym)), section->sh_size};
    return symbols->sh_type;
}
