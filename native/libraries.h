// The ELF objects in this process, with copies of all that a signal handler needs from them.
//
// A refresh publishes a new, immutable list. Handlers read it with no lock, and never call the loader.
#pragma once

#include "native/cfi.h"
#include "native/symbol_table.h"

#include <pthread.h>

enum { LIBRARY_SLOTS = 1 << 14, LIBRARY_SERIAL_BITS = 26 };

struct library {
    uintptr_t code_low, code_high, bias;
    uintptr_t mark_address, mark; // a word that another object at this address would not have; 0 if permanent
    struct unwind_table unwind;
    uint32_t serial;
    bool is_runtime; // libc, the JVM, its launcher or Contrail: what every thread starts in

    uintptr_t low, high;
    char *path;
    const char *name; // the last part of the path
    bool is_program;
    struct build_id build_id;
    struct dynamic_symbols exported;

    struct libraries *owner;
    bool listed;               // seen by the refresh that is under way
    struct symbol_table names; // loaded on first use by the one thread that names frames
    bool names_loaded;
};

struct library_range {
    uintptr_t low, high;
    struct library *library;
};

struct library_list {
    size_t count;
    struct library_range *ranges; // by address
};

struct libraries {
    struct library_list *list;
    // Calls release(object) once no handler or unread record can refer to it.
    void (*retire)(void *object, void (*release)(void *));
    const struct import_hook *hooks;
    size_t hook_count;

    pthread_mutex_t mutex;
    unsigned long long changes; // the loader's count of loads and unloads at the last complete refresh
    uint32_t last_serial;
    struct library *by_serial[LIBRARY_SLOTS];
};

// Catches up with the loader, which costs next to nothing if nothing changed. It may wait for a dlopen in
// another thread, so the caller holds no lock that a library's constructor could want. True if the list
// changed.
bool libraries_refresh(struct libraries *libraries);

// Whether a refresh would find anything to do.
bool libraries_are_behind(const struct libraries *libraries);

// NULL once the library has been released.
struct library *library_by_serial(const struct libraries *libraries, uint32_t serial);

// The name of the function at one of the object's own addresses, or NULL. One thread at a time.
const char *library_symbol(struct library *library, uint64_t address);

// The address of a function, exported or not, by its symbol or its C++ name without arguments; or 0. It reads
// every library anew.
uintptr_t libraries_find_function(struct libraries *libraries, const char *name);
