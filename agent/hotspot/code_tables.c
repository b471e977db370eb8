#include "agent/hotspot/code_tables.h"

#include <errno.h>
#include <sys/mman.h>

int code_tables_open(struct code_tables *tables) {
    void *arenas = mmap(NULL, 2 * sizeof *tables->arenas, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arenas == MAP_FAILED) return -ENOMEM;
    *tables = (struct code_tables){arenas, arenas};
    return 0;
}

void code_tables_close(struct code_tables *tables) {
    if (tables->arenas) munmap(tables->arenas, 2 * sizeof *tables->arenas);
    *tables = (struct code_tables){0};
}

struct code_arena *code_tables_switch(struct code_tables *tables) {
    struct code_arena *old = tables->current;
    STORE_RELEASE(tables->current, old == tables->arenas ? old + 1 : tables->arenas);
    return old;
}

void code_arena_wipe(struct code_arena *arena) {
    memset(arena, 0, offsetof(struct code_arena, entries));
    uintptr_t first_page = ALIGN_UP((uintptr_t)arena->entries, SMALLEST_PAGE);
    madvise((void *)first_page, CODE_ARENA_BYTES - SMALLEST_PAGE, MADV_DONTNEED);
}

static uint32_t read_signed(const struct vm_layout *layout, uintptr_t *position) {
    uint32_t zigzag = stream_read(layout, position);
    return zigzag >> 1 ^ -(zigzag & 1);
}

int32_t java_method_line(const struct vm_layout *layout, const struct java_method *method, int32_t bci) {
    uintptr_t position = (uintptr_t)java_method_lines(method), end = position + method->lines_size;
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    for (uint8_t byte; position < end && (byte = *(const uint8_t *)position++);) {
        start += byte == 0xff ? read_signed(layout, &position) : (uint32_t)byte >> 3;
        line += byte == 0xff ? read_signed(layout, &position) : byte & 7U;
        if (start == (uint32_t)bci) return (int32_t)line;
        // The entries need not be in order.
        if (start < (uint32_t)bci && start >= best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return (int32_t)best_line;
}
