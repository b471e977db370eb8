#include "jfr/reader/repeats.h"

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
    for (size_t i = 0; i < repeats->used_count; i++) visit_place(repeats, &repeats->places[repeats->used[i]]);
    repeats->used_count = 0;
}
