#include "native/libraries.h"

#include "base/buffer.h"
#include "native/elf_symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

// One pass over the loader's list. The loader keeps every object mapped during a pass, and makes others wait.
struct pass {
    struct libraries *libraries;
    unsigned long long changes;
    bool past_program, out_of_memory;
    struct buffer found; // of struct library_range
};

static unsigned long long changes_of(const struct dl_phdr_info *loaded) {
    return loaded->dlpi_adds + loaded->dlpi_subs;
}

static int read_changes(struct dl_phdr_info *loaded, size_t size UNUSED, void *changes) {
    *(unsigned long long *)changes = changes_of(loaded);
    return 1;
}

static void release_library(void *object) {
    struct library *library = object;
    if (library->serial) STORE_RELEASE(library->owner->by_serial[library->serial % LIBRARY_SLOTS], NULL);
    unwind_table_free(&library->unwind);
    symbol_table_free(&library->names);
    free(library->path);
    free(library);
}

static void release_list(void *list) {
    free(((struct library_list *)list)->ranges);
    free(list);
}

static bool give_serial(struct libraries *libraries, struct library *library) {
    for (int tries = 0; tries < LIBRARY_SLOTS; tries++) {
        uint32_t serial = libraries->last_serial =
            libraries->last_serial % ((1 << LIBRARY_SERIAL_BITS) - 1) + 1;
        if (LOAD_ACQUIRE(libraries->by_serial[serial % LIBRARY_SLOTS])) continue;
        library->serial = serial;
        STORE_RELEASE(libraries->by_serial[serial % LIBRARY_SLOTS], library);
        return true;
    }
    return false;
}

static bool holds_contrail(const struct elf_image *image) {
    return (uintptr_t)holds_contrail >= image->code_low && (uintptr_t)holds_contrail < image->code_high;
}

static bool is_runtime(const char *name) {
    static const char *const prefixes[] = {"libc.so", "libc-2.",   "libpthread", "ld-",
                                           "linux-",  "libjvm.so", "libjli.so"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
}

static char *path_of(const char *loader_name, bool is_program) {
    char path[PATH_MAX];
    ssize_t size = is_program ? readlink("/proc/self/exe", path, sizeof path) : 0;
    if (size > 0) return strndup(path, size);
    // A relative path would be lost when the program changes its directory.
    bool is_relative = loader_name[0] != '/' && strchr(loader_name, '/');
    return strdup(is_relative && realpath(loader_name, path) ? path : loader_name);
}

static struct library *create_library(struct libraries *libraries, const struct elf_image *image,
                                      const char *loader_name, bool is_program) {
    struct library *library = malloc(sizeof *library);
    if (!library) return NULL;
    *library = (struct library){
        .code_low = image->code_low,
        .code_high = image->code_high,
        .bias = image->bias,
        .low = image->low,
        .high = image->high,
        .path = path_of(loader_name, is_program),
        .is_program = is_program,
        .build_id = image->build_id,
        .exported = elf_image_symbols(image),
        .owner = libraries,
    };
    bool compiled = !image->unwind_index || cfi_compile(&library->unwind, image->regions, image->region_count,
                                                        image->unwind_index) == 0;
    if (!library->path || !compiled) {
        release_library(library);
        return NULL;
    }
    const char *slash = strrchr(library->path, '/');
    library->name = slash ? slash + 1 : library->path;
    library->is_runtime = is_runtime(library->name) || holds_contrail(image);
    if (!library->is_runtime && !is_program && image->mark_address) {
        library->mark_address = image->mark_address;
        memcpy(&library->mark, (const void *)image->mark_address, sizeof library->mark);
    }
    if (give_serial(libraries, library)) return library;
    release_library(library);
    return NULL;
}

static int compare_ranges(const void *a, const void *b) {
    uintptr_t first = ((const struct library_range *)a)->low, second = ((const struct library_range *)b)->low;
    return (first > second) - (first < second);
}

static struct library *find_known(const struct libraries *libraries, const struct elf_image *image,
                                  const char *loader_name) {
    const struct library_list *list = libraries->list;
    struct library_range key = {.low = image->code_low};
    const struct library_range *range =
        list ? bsearch(&key, list->ranges, list->count, sizeof key, compare_ranges) : NULL;
    if (!range) return NULL;
    struct library *library = range->library;
    bool same = library->high == image->high && library->bias == image->bias &&
                memcmp(library->build_id.bytes, image->build_id.bytes, sizeof image->build_id.bytes) == 0 &&
                (loader_name[0] != '/' || library->is_program || strcmp(library->path, loader_name) == 0);
    if (same && library->mark_address)
        same = library->mark_address == image->mark_address &&
               memcmp((const void *)image->mark_address, &library->mark, sizeof library->mark) == 0;
    return same ? library : NULL;
}

static int visit(struct dl_phdr_info *loaded, size_t size UNUSED, void *argument) {
    struct pass *pass = argument;
    struct libraries *libraries = pass->libraries;
    bool is_program = !pass->past_program;
    pass->past_program = true;
    struct elf_image image;
    elf_image_open(&image, loaded);
    if (image.code_low >= image.code_high) return 0;

    const char *name = loaded->dlpi_name ? loaded->dlpi_name : "";
    struct library *library = find_known(libraries, &image, name);
    if (!library && buffer_reserve(&pass->found, sizeof(struct library_range)))
        library = create_library(libraries, &image, name, is_program);
    if (!library) {
        pass->out_of_memory = true;
        return 0;
    }
    library->listed = true;
    buffer_put(&pass->found, &(struct library_range){image.code_low, image.code_high, library},
               sizeof(struct library_range));

    // Hooks go in on every pass, since an object that was unloaded and loaded again looks the same.
    if (changes_of(loaded) == pass->changes && !holds_contrail(&image))
        for (size_t i = 0; i < libraries->hook_count; i++)
            elf_image_hook_import(&image, &libraries->hooks[i]);
    return 0;
}

static void publish(struct libraries *libraries, struct library_list *list) {
    struct library_list *old = libraries->list;
    qsort(list->ranges, list->count, sizeof *list->ranges, compare_ranges);
    STORE_RELEASE(libraries->list, list);
    for (size_t i = 0; old && i < old->count; i++)
        if (!old->ranges[i].library->listed) libraries->retire(old->ranges[i].library, release_library);
    if (old) libraries->retire(old, release_list);
    for (size_t i = 0; i < list->count; i++) list->ranges[i].library->listed = false;
}

bool libraries_are_behind(const struct libraries *libraries) {
    unsigned long long changes = 0;
    dl_iterate_phdr(read_changes, &changes);
    return changes != LOAD_RELAXED(libraries->changes);
}

bool libraries_refresh(struct libraries *libraries) {
    struct pass pass = {.libraries = libraries};
    dl_iterate_phdr(read_changes, &pass.changes);
    if (pass.changes == LOAD_RELAXED(libraries->changes)) return false;
    // The loader lists an object before it has relocated it. dladdr waits for a dlopen that is under way, so
    // if the count is still the same during the pass, every object is ready to be hooked.
    Dl_info ignored;
    dladdr(libraries, &ignored);

    struct library_list *list = malloc(sizeof *list);
    if (!list) return false;
    pthread_mutex_lock(&libraries->mutex);
    dl_iterate_phdr(visit, &pass);
    *list = (struct library_list){pass.found.size / sizeof *list->ranges,
                                  (struct library_range *)pass.found.data};
    publish(libraries, list);
    if (!pass.out_of_memory && !pass.found.failed) STORE_RELAXED(libraries->changes, pass.changes);
    pthread_mutex_unlock(&libraries->mutex);
    return true;
}

struct library *library_by_serial(const struct libraries *libraries, uint32_t serial) {
    struct library *library = LOAD_ACQUIRE(libraries->by_serial[serial % LIBRARY_SLOTS]);
    return library && library->serial == serial ? library : NULL;
}

static void load_names(const struct library *library, struct symbol_table *names) {
    // /proc/self/exe opens the program even if it has been deleted.
    const char *path = library->is_program ? "/proc/self/exe" : library->path;
    if (elf_symbols_from_file(names, path, &library->build_id) != 0)
        elf_symbols_from_memory(names, &library->exported, library->mark_address, library->mark);
}

const char *library_symbol(struct library *library, uint64_t address) {
    if (!library->names_loaded) load_names(library, &library->names);
    library->names_loaded = true;
    return symbol_table_find(&library->names, address);
}

uintptr_t libraries_find_function(struct libraries *libraries, const char *name) {
    uintptr_t address = 0;
    pthread_mutex_lock(&libraries->mutex);
    for (size_t i = 0; libraries->list && i < libraries->list->count && !address; i++) {
        const struct library *library = libraries->list->ranges[i].library;
        struct symbol_table names = {0};
        load_names(library, &names);
        address = symbol_table_address(&names, name);
        if (address) address += library->bias;
        symbol_table_free(&names);
    }
    pthread_mutex_unlock(&libraries->mutex);
    return address;
}
