#include "native/stack_copy.h"

#include "base/file.h"
#include "native/tasks.h"

#include <unistd.h>

static bool is_in_library(const struct libraries *libraries, uintptr_t address) {
    const struct library_list *list = LOAD_ACQUIRE(libraries->list);
    for (size_t i = 0; list && i < list->count; i++)
        if (address >= list->ranges[i].library->low && address < list->ranges[i].library->high) return true;
    return false;
}

// The kernel does the reading, since a library may be unloaded at any moment.
static const uint8_t *library_byte(struct copy_view *view, uintptr_t address) {
    const size_t size = sizeof view->lines->bytes;
    struct copied_line *line = &view->lines[address / size % COUNT_OF(view->lines)];
    uintptr_t start = address - address % size;
    if (!start || line->address != start) {
        bool is_read = is_in_library(view->libraries, start) &&
                       file_read_at(view->memory.file, line->bytes, size, (off_t)start) == 0;
        line->address = is_read ? start : 0;
    }
    return line->address ? line->bytes + address % size : NULL;
}

bool copy_view_read(struct copy_view *view, uintptr_t address, uintptr_t *word) {
    const struct stack_copy *copy = view->copy;
    if (address >= copy->low && address < copy->high && copy->high - address >= WORD) {
        memcpy(word, (const uint8_t *)(copy + 1) + (address - copy->low), WORD);
        return true;
    }
    for (size_t i = 0; i < WORD; i++) {
        const uint8_t *byte = library_byte(view, address + i);
        if (!byte) return false;
        ((uint8_t *)word)[i] = *byte;
    }
    return true;
}

static uintptr_t read_word(struct copy_view *view, uintptr_t address) {
    uintptr_t word;
    return copy_view_read(view, address, &word) ? word : 0;
}

bool copy_view_open(struct copy_view *view, const struct stack_copy *copy,
                    const struct libraries *libraries) {
    view->memory = (struct memory_view){.file = task_open_memory(), .copy = view, .read = read_word};
    view->copy = copy;
    view->libraries = libraries;
    for (size_t i = 0; i < COUNT_OF(view->lines); i++) view->lines[i].address = 0;
    return view->memory.file >= 0;
}

void copy_view_close(struct copy_view *view) {
    close(view->memory.file);
}
