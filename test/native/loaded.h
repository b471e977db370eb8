// The libraries of the test's own process.
#pragma once

#include <string>

extern "C" {
#include "native/unwind.h"
}

inline libraries *loaded_libraries() {
    static libraries *all = [] {
        auto *created = new libraries{};
        created->retire = [](void *object, void (*release)(void *)) { release(object); };
        return created;
    }();
    libraries_refresh(all);
    return all;
}

// The first whose path holds the text, or NULL.
inline library *loaded_library(const std::string &part) {
    const library_list *list = loaded_libraries()->list;
    for (size_t i = 0; i < list->count; i++)
        if (std::string(list->ranges[i].library->path).find(part) != std::string::npos)
            return list->ranges[i].library;
    return nullptr;
}
