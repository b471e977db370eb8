#include "jfr/reader/repeats.h"

#include "base/block.h"

#include <stdlib.h>

enum { FEWEST_PLACES = 1 << 12, MOST_PLACES = 1 << 18, EVENTS_FOR_EACH_PLACE = 16, CACHE_LINE = 64 };

struct jfr_repeats *jfr_repeats_create(uint64_t event_count, jfr_repeat_visitor *visit, void *data) {
    size_t count = FEWEST_PLACES;
    while (count < MIN(event_count / EVENTS_FOR_EACH_PLACE, MOST_PLACES)) count *= 2;
    struct jfr_repeats *repeats =
        calloc(1, sizeof *repeats + CACHE_LINE + count * (sizeof *repeats->places + sizeof *repeats->used));
    if (!repeats) return NULL;
    repeats->visit = visit;
    repeats->data = data;
    repeats->place_mask = count - 1;
    repeats->places = (struct jfr_repeat *)ALIGN_UP((uintptr_t)(repeats + 1), CACHE_LINE);
    repeats->used = (uint32_t *)(repeats->places + count);
    return repeats;
}

void jfr_repeats_free(struct jfr_repeats *repeats) {
    block_release(repeats, repeats ? (repeats->place_mask + 1) * sizeof *repeats->places : 0);
}

bool jfr_can_repeat(const struct jfr_type *type) {
    return type->only_varints && jfr_field_named(type, "startTime") == 0;
}

static void visit_place(struct jfr_repeats *repeats, struct jfr_repeat *place) {
    uint8_t bytes[1 + sizeof place->words + JFR_NO_FIELD] = {0};
    for (size_t i = 0; i < JFR_REPEAT_WORDS; i++) {
        uint64_t word = htole64(place->words[i]);
        memcpy(bytes + 1 + i * sizeof word, &word, sizeof word);
    }
    repeats->visit(repeats->data, place,
                   (struct jfr_cursor){bytes, bytes + 1 + place->size + place->zeros, false});
    *place = (struct jfr_repeat){0};
}

void jfr_repeats_vacate(struct jfr_repeats *repeats, struct jfr_repeat *place) {
    if (place->type)
        visit_place(repeats, place);
    else
        repeats->used[repeats->used_count++] = place - repeats->places;
}

void jfr_repeats_flush(struct jfr_repeats *repeats) {
    for (size_t i = 0; i < JFR_REPEAT_QUEUE; i++) {
        size_t turn = (repeats->added + i) % JFR_REPEAT_QUEUE;
        if (repeats->queue[turn].type) jfr_repeats_count(repeats, turn);
        repeats->queue[turn].type = NULL;
    }
    for (size_t i = 0; i < repeats->used_count; i++) visit_place(repeats, &repeats->places[repeats->used[i]]);
    repeats->used_count = 0;
}
