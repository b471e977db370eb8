#include "agent/recorder/keyed_table.h"

uint32_t keyed_table_key(struct keyed_table *keyed, struct chunk *chunk, enum jfr_type_id pool,
                         const void *bytes, size_t size, struct buffer **entry) {
    if (!keyed->table.count) keyed->first_key = chunk->last_keys[pool] + 1;
    bool added;
    uint32_t number = intern(&keyed->table, bytes, size, &added);
    chunk_require(chunk, number != INTERN_NONE);
    *entry = added ? jfr_add_constant(&chunk->batch, pool, chunk_new_key(chunk, pool)) : NULL;
    return keyed->first_key + number;
}
