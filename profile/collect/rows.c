// Rows are an array with an open-addressing index. A slot holds a row's number under the high bits of its
// hash, so a probe rarely reads a row that does not match.
//
// Memory is bounded in two ways. When the rows reach their limit, time buckets double in width and rows
// merge. If that is not enough, KEEP_WITHIN_BUDGET drops the context and peer from new rows, and then the
// thread.
#include "profile/collect/rows.h"

#include "base/block.h"

#include <stdlib.h>

enum { FIRST_ROW_CAPACITY = 256, BATCH = 64 };

static inline uint32_t hash_of(const struct row_key *key) {
    uint64_t origin = (uint64_t)key->stack << 32 | (key->thread ^ key->run << 20),
             work = (uint64_t)key->context << 32 | (uint32_t)key->bucket;
    uint64_t rest = hash_salt() ^ (key->kind | key->state << 8 | key->side << 16 | key->scale << 24 |
                                   (uint64_t)(key->peer << 4 | key->reason) << 32);
    return (uint32_t)hash_word(hash_word(rest, origin), work);
}

static inline uint32_t slot_mask(const struct profile *profile) {
    return (uint32_t)(profile->row_capacity * 2 - 1);
}

static inline struct row *row_in(const struct profile *profile, uint32_t slot) {
    return &profile->rows[(slot & slot_mask(profile)) - 1];
}

static inline uint32_t *probe(const struct profile *profile, const struct row_key *key, uint32_t hash) {
    uint32_t mask = slot_mask(profile), index = hash & mask;
    for (uint32_t slot; (slot = profile->row_slots[index]); index = (index + 1) & mask) {
        if ((slot ^ hash) & ~mask) continue;
        const struct row_key *other = &row_in(profile, slot)->key;
        if (other->stack == key->stack && other->thread == key->thread && other->context == key->context &&
            other->bucket == key->bucket && other->category == key->category && other->kind == key->kind &&
            other->state == key->state && other->side == key->side && other->scale == key->scale &&
            other->reason == key->reason && other->peer == key->peer && other->run == key->run)
            break;
    }
    return &profile->row_slots[index];
}

// Fetches what the probes of a batch are likely to read. In loops as short as these, the misses overlap.
static inline void prefetch_batch(const struct profile *profile, const uint32_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) prefetch(&profile->row_slots[hashes[i] & slot_mask(profile)]);
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = profile->row_slots[hashes[i] & slot_mask(profile)];
        if (!slot || (slot ^ hashes[i]) & ~slot_mask(profile)) continue;
        prefetch(row_in(profile, slot));
        prefetch(&row_in(profile, slot)->weight);
    }
}

// `slot` is from probe.
static inline void add_to_row(struct profile *profile, uint32_t *slot, uint32_t hash,
                              const struct row *more) {
    if (*slot) {
        row_in(profile, *slot)->count += more->count;
        row_in(profile, *slot)->weight += more->weight;
    } else {
        profile->rows[profile->row_count] = *more;
        *slot = (hash & ~slot_mask(profile)) | ++profile->row_count;
    }
}

// Indexes the rows afresh, and merges those that have become equal.
static void reindex(struct profile *profile) {
    memset(profile->row_slots, 0, profile->row_capacity * 2 * sizeof *profile->row_slots);
    size_t old_count = profile->row_count;
    profile->row_count = 0;
    for (size_t first = 0; first < old_count; first += BATCH) {
        uint32_t hashes[BATCH];
        size_t count = MIN(old_count - first, BATCH);
        for (size_t i = 0; i < count; i++) hashes[i] = hash_of(&profile->rows[first + i].key);
        prefetch_batch(profile, hashes, count);
        for (size_t i = 0; i < count; i++) {
            struct row row = profile->rows[first + i];
            add_to_row(profile, probe(profile, &row.key, hashes[i]), hashes[i], &row);
        }
    }
}

static bool grow_rows(struct profile *profile) {
    size_t capacity = profile->row_capacity ? profile->row_capacity * 2 : FIRST_ROW_CAPACITY;
    struct row *rows =
        capacity < UINT32_MAX
            ? block_resize(profile->rows, profile->row_capacity * sizeof *rows, capacity * sizeof *rows)
            : NULL;
    if (!rows) return false;
    profile->rows = rows;
    uint32_t *slots = malloc(capacity * 2 * sizeof *slots);
    if (!slots) return false;
    block_release(profile->row_slots, profile->row_capacity * 2 * sizeof *profile->row_slots);
    profile->row_slots = slots;
    profile->row_capacity = capacity;
    reindex(profile);
    return true;
}

static void double_bucket_width(struct profile *profile) {
    profile->bucket_width *= 2;
    for (struct row *row = profile->rows; row < profile->rows + profile->row_count; row++) {
        row->key.bucket >>= 1;
        row->key.scale -= row->key.scale > 0;
    }
    reindex(profile);
}

// Rows that differ only in their stacks always have room.
static size_t room_for_rows(const struct profile *profile) {
    return profile->row_limit + profile->last_stack_in_rows + 1;
}

static void coarsen_time(struct profile *profile, unsigned side) {
    const struct profile_facts *facts = &profile->facts[side];
    while (profile->row_count > room_for_rows(profile) / 4 * 3) {
        if ((facts->end - facts->start) / profile->bucket_width > 2 * (int64_t)profile->min_buckets)
            double_bucket_width(profile);
        else if (profile->min_buckets)
            profile->row_limit *= 2;
        else
            return;
    }
}

static void set_bucket(struct profile *profile, struct samples *samples) {
    if (profile->row_count >= room_for_rows(profile)) coarsen_time(profile, samples->key.side);
    if (!samples->time) return;
    if (!profile->time_origin) profile->time_origin = profile->facts[samples->key.side].start;
    for (;; double_bucket_width(profile)) {
        int64_t bucket = profile_bucket(profile, samples->time);
        samples->key.bucket = (int32_t)bucket;
        if (samples->key.bucket == bucket) return;
    }
}

// If the samples of a kind turn out to have different units, their counts replace their weights.
static NOINLINE void forget_unit(struct profile *profile, const struct row_key *key) {
    struct totals *totals = &profile->facts[key->side].totals[key->kind];
    totals->unit = UNIT_SAMPLES;
    totals->weight = totals->count;
    totals->interval = totals->interval_varies = false;
    for (struct row *row = profile->rows; row < profile->rows + profile->row_count; row++)
        if (row->key.side == key->side && row->key.kind == key->kind) row->weight = row->count;
}

// The slot of the row, after dropping the details for which the budget has no room.
static NOINLINE uint32_t *probe_within_budget(struct profile *profile, struct samples *samples) {
    struct row_key *key = &samples->key;
    samples->folded |= key->context || key->peer;
    key->context = key->peer = 0;
    uint32_t *slot = probe(profile, key, hash_of(key));
    if (*slot || profile->row_count < 2 * room_for_rows(profile)) return slot;
    struct profile_thread pool = {.pool = profile_thread(profile, key->thread)->pool};
    pool.name = profile->keep & KEEP_THREADS ? pool.pool : 0;
    uint32_t thread = profile_intern(profile, &profile->threads, &pool, sizeof pool);
    samples->folded |= thread != key->thread;
    key->thread = thread;
    return probe(profile, key, hash_of(key));
}

static inline uint32_t likely_hash(const struct profile *profile, const struct samples *samples) {
    struct row_key key = samples->key;
    key.run = profile->run;
    if (profile->keep & KEEP_TIME) key.bucket = (int32_t)profile_bucket(profile, samples->time);
    return hash_of(&key);
}

static inline bool make_room(struct profile *profile) {
    return LIKELY(profile->row_count < profile->row_capacity) || grow_rows(profile);
}

// The key is complete, and there is room for a row.
static inline void add_with_key(struct profile *profile, struct samples *samples) {
    struct profile_facts *facts = &profile->facts[samples->key.side];
    struct totals *totals = &facts->totals[samples->key.kind];
    if (UNLIKELY(!totals->count))
        *totals = (struct totals){.unit = samples->unit, .interval = samples->interval};
    if (UNLIKELY(totals->unit != samples->unit && totals->unit != UNIT_SAMPLES))
        forget_unit(profile, &samples->key);
    if (UNLIKELY(totals->interval != samples->interval && totals->unit != UNIT_SAMPLES)) {
        totals->interval = samples->interval;
        totals->interval_varies = true;
    }

    uint32_t hash = hash_of(&samples->key), *slot = probe(profile, &samples->key, hash);
    if (!*slot && profile->keep & KEEP_WITHIN_BUDGET && profile->row_count >= room_for_rows(profile)) {
        slot = probe_within_budget(profile, samples);
        hash = hash_of(&samples->key);
    }
    uint64_t weight = totals->unit == UNIT_SAMPLES ? samples->count : samples->weight;
    add_to_row(profile, slot, hash, &(struct row){samples->key, samples->count, weight});
    totals->count += samples->count;
    totals->weight += weight;
    totals->by_clock[samples->clock] += samples->count;
    if (UNLIKELY(samples->widened)) totals->widened += (double)samples->count * samples->widened;
    if (samples->broken) totals->broken += samples->count;
    if (UNLIKELY(samples->stackless)) facts->stackless += samples->count;
    if (UNLIKELY(samples->folded)) facts->folded += samples->count;
    if (UNLIKELY(samples->overfull)) facts->overfull += samples->count;
}

// A wait takes a row for its first and its last bucket, and rows of 2^n buckets between them. So even a long
// wait needs few rows, and none is split when buckets are merged. It counts as a sample in its first row.
static NOINLINE bool add_spread(struct profile *profile, const struct samples *whole) {
    enum { MAX_SCALE = 30 };
    int64_t end = whole->time + whole->duration;
    uint64_t given = 0;
    for (int64_t at = whole->time, stop; at < end; at = stop) {
        if (!make_room(profile)) return false;
        struct samples part = *whole;
        part.time = end - 1; // widens the buckets if its end is out of their range
        set_bucket(profile, &part);
        int64_t bucket = profile_bucket(profile, at), step = profile->bucket_width;
        int64_t start = profile->time_origin + bucket * step;
        while (start == at && part.key.scale < MAX_SCALE && !(bucket >> part.key.scale & 1) &&
               (end - at) / step >> part.key.scale >= 2)
            part.key.scale++;
        stop = MIN(end, start + (step << part.key.scale));
        part.key.bucket = (int32_t)bucket;
        part.count = at == whole->time ? whole->count : 0;
        part.weight = scaled_down(whole->weight, stop - whole->time, whole->duration) - given;
        given += part.weight;
        if (part.count || part.weight) add_with_key(profile, &part);
    }
    return true;
}

// False when memory runs out.
static inline bool add(struct profile *profile, struct samples *samples) {
    if (UNLIKELY(!make_room(profile))) return false;
    samples->key.run = profile->run;
    profile->last_stack_in_rows = MAX(profile->last_stack_in_rows, samples->key.stack);
    if (profile->keep & KEEP_TIME) {
        if (samples->duration && samples->time) return add_spread(profile, samples);
        set_bucket(profile, samples);
    }
    add_with_key(profile, samples);
    return true;
}

void profile_add_batch(struct profile *profile, struct samples *samples, size_t count,
                       struct row_faults *faults) {
    for (size_t i = 0; i < count && !faults->out_of_memory; i++) {
        if (i % BATCH == 0 && profile->row_slots) {
            uint32_t hashes[BATCH];
            size_t size = MIN(count - i, BATCH);
            for (size_t next = 0; next < size; next++)
                hashes[next] = likely_hash(profile, &samples[i + next]);
            prefetch_batch(profile, hashes, size);
        }
        const struct row_key *key = &samples[i].key;
        uint64_t total = profile->facts[key->side].totals[key->kind].weight + samples[i].weight;
        if (UNLIKELY(samples[i].weight >> 60 || total >> 63))
            faults->overflows++;
        else if (samples[i].count && UNLIKELY(!add(profile, &samples[i])))
            faults->out_of_memory = true;
    }
}

void profile_note_faults(struct profile *profile, unsigned side, struct row_faults *faults) {
    profile->facts[side].unreadable += faults->overflows;
    profile->out_of_memory |= faults->out_of_memory;
    *faults = (struct row_faults){0};
}

void profile_add(struct profile *profile, struct samples *samples) {
    struct row_faults faults = {.out_of_memory = profile->out_of_memory};
    profile_add_batch(profile, samples, 1, &faults);
    profile_note_faults(profile, samples->key.side, &faults);
}
