#include "base/id_map.h"

#include "base/block.h"

#include <stdlib.h>

static bool grow_to(struct id_map *map, size_t capacity) {
    struct id_map larger = {.capacity = capacity, .count = map->count};
    larger.entries = block_for_table(larger.capacity, sizeof *larger.entries);
    if (!larger.entries) return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value) *id_map_probe(&larger, map->entries[i].key) = map->entries[i];
    block_release(map->entries, map->capacity * sizeof *map->entries);
    *map = larger;
    return true;
}

bool id_map_reserve(struct id_map *map, size_t more) {
    size_t capacity = map->capacity ? map->capacity : 16;
    while (map->count + more > capacity / 4 * 3) capacity *= 2;
    return capacity == map->capacity || grow_to(map, capacity);
}

bool id_map_put(struct id_map *map, uint64_t key, uint64_t value) {
    if (map->count >= map->capacity / 4 * 3 && !id_map_reserve(map, 1)) return false;
    struct id_map_entry *entry = id_map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct id_map_entry){key, value};
    return true;
}

void id_map_remove(struct id_map *map, uint64_t key) {
    if (!id_map_get(map, key)) return;
    // Later entries of the run move back into the hole, so that no probe ends early.
    size_t mask = map->capacity - 1, hole = id_map_probe(map, key) - map->entries;
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t home = hash_word(hash_salt(), map->entries[next].key) & mask;
        if (((next - home) & mask) < ((next - hole) & mask)) continue;
        map->entries[hole] = map->entries[next];
        hole = next;
    }
    map->entries[hole].value = 0;
    map->count--;
}

void id_map_free(struct id_map *map) {
    block_release(map->entries, map->capacity * sizeof *map->entries);
    *map = (struct id_map){0};
}
