// A hash table from any 64-bit key to a non-zero 64-bit value. A zeroed struct is an empty map.
#pragma once

#include "base/hash.h"
#include "base/macros.h"

#include <stdbool.h>

struct id_map_entry {
    uint64_t key;
    uint64_t value; // 0 marks a free entry
};

struct id_map {
    struct id_map_entry *entries;
    size_t capacity; // 0 or a power of two
    size_t count;
};

// The entry that holds `key`, or the free one where it belongs. The map must have a capacity.
static inline struct id_map_entry *id_map_probe(const struct id_map *map, uint64_t key) {
    size_t mask = map->capacity - 1, index = hash_word(hash_salt(), key) & mask;
    while (map->entries[index].value && map->entries[index].key != key) index = (index + 1) & mask;
    return &map->entries[index];
}

// 0 if the key is absent.
static inline uint64_t id_map_get(const struct id_map *map, uint64_t key) {
    return map->count ? id_map_probe(map, key)->value : 0;
}

// Starts to fetch a key's entry, for a use that is a while off.
static inline void id_map_prefetch(const struct id_map *map, uint64_t key) {
    if (map->capacity) prefetch(&map->entries[hash_word(hash_salt(), key) & (map->capacity - 1)]);
}

// Makes room for more entries in one step. False when memory runs out.
bool id_map_reserve(struct id_map *map, size_t more);

// Adds or replaces. False when memory runs out.
bool id_map_put(struct id_map *map, uint64_t key, uint64_t value);

void id_map_remove(struct id_map *map, uint64_t key);

// Leaves an empty map.
void id_map_free(struct id_map *map);
