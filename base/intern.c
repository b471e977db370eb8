#include "base/intern.h"

#include "base/block.h"
#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

static uint32_t *probe(const struct intern_table *table, const void *bytes, size_t size, uint32_t hash) {
    uint32_t mask = table->capacity - 1, index = hash & mask;
    for (; table->slots[index]; index = (index + 1) & mask) {
        if ((table->slots[index] ^ hash) & ~mask) continue;
        const struct interned *item = &table->items[(table->slots[index] & mask) - 1];
        if (item->hash == hash && item->size == size && (!size || !memcmp(item->bytes, bytes, size))) break;
    }
    return &table->slots[index];
}

static bool grow(struct intern_table *table) {
    if (table->capacity > UINT32_MAX / 2) return false;
    uint32_t capacity = table->capacity ? table->capacity * 2 : 16;
    struct interned *items =
        block_resize(table->items, table->capacity / 2 * sizeof *items, capacity / 2 * sizeof *items);
    if (!items) return false;
    table->items = items;
    uint32_t *slots = block_for_table(capacity, sizeof *slots);
    if (!slots) return false;
    for (uint32_t number = 0; number < table->count; number++) {
        uint32_t index = items[number].hash & (capacity - 1);
        while (slots[index]) index = (index + 1) & (capacity - 1);
        slots[index] = (items[number].hash & -capacity) | (number + 1);
    }
    block_release(table->slots, table->capacity * sizeof *table->slots);
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

uint32_t intern(struct intern_table *table, const void *bytes, size_t size, bool *added) {
    if (added) *added = false;
    if (size > UINT32_MAX || (table->count >= table->capacity / 2 && !grow(table))) return INTERN_NONE;
    uint32_t hash = (uint32_t)hash_bytes(hash_salt(), bytes, size);
    uint32_t *slot = probe(table, bytes, size, hash);
    if (!*slot) {
        const char *copy = arena_copy(&table->arena, bytes, size);
        if (!copy) return INTERN_NONE;
        table->items[table->count] = (struct interned){copy, (uint32_t)size, hash};
        *slot = (hash & -table->capacity) | ++table->count;
        if (added) *added = true;
    }
    return (*slot & (table->capacity - 1)) - 1;
}

uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size) {
    if (!table->count) return INTERN_NONE;
    uint32_t hash = (uint32_t)hash_bytes(hash_salt(), bytes, size);
    return (*probe(table, bytes, size, hash) & (table->capacity - 1)) - 1;
}

size_t intern_memory(const struct intern_table *table) {
    return table->arena.total + table->capacity * (sizeof *table->slots + sizeof *table->items / 2);
}

void intern_free(struct intern_table *table) {
    block_release(table->items, table->capacity / 2 * sizeof *table->items);
    block_release(table->slots, table->capacity * sizeof *table->slots);
    arena_free(&table->arena);
    *table = (struct intern_table){0};
}
