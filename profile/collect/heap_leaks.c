// A site's growth is read from the objects that are left, by when they were allocated. That is exact in time,
// whereas the deaths are seen only at collections, which may be few.
#include "profile/collect/heap_leaks.h"

#include "base/clock.h"
#include "base/compare.h"
#include "profile/collect/sites.h"
#include "profile/model/names.h"

#include <stdlib.h>

enum { LEVELS = 32, MIN_SAMPLES = 6, MIN_GROWTH = 64 << 10, MIN_UNPLACED_GROWTH = 16 << 20 };

// The agent looks once a second, and the recorder commits a little later.
static const int64_t REPORT_DELAY = 3 * NS_PER_SECOND / 2;

// How the names of the pauses begin that end a marking of the whole heap.
static const char *const WHOLE_MARKINGS[] = {
    "SerialOld", "ParallelOld", "G1Full",   "G1PauseRemark",       "G1Concurrent",   "CGC_",
    "CMS_Final", "ZMarkEnd",    "XMarkEnd", "ShenandoahFinalMark", "ShenandoahFull", "ShenandoahDegenerated"};

struct judge {
    struct profile *profile;
    struct profile_facts *facts;
    int64_t start, end; // of the time that is judged
};

static void add_bytes(int64_t *sum, int64_t more) {
    *sum = MIN(*sum + more, INT64_C(1) << 54);
}

static int by_site(const void *left, const void *right) {
    const struct heap_life *a = left, *b = right;
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : COMPARE(a->allocated, b->allocated);
}

static int by_path(const void *left, const void *right) {
    return COMPARE(((const struct heap_life *)left)->path, ((const struct heap_life *)right)->path);
}

// The allocation time by which the survivors reach so many bytes.
static int64_t time_of_level(const struct heap_life *lives, size_t count, int64_t wanted) {
    int64_t level = 0;
    for (size_t i = 0; i < count; i++) {
        if (!lives[i].died) add_bytes(&level, lives[i].bytes);
        if (!lives[i].died && level >= wanted) return lives[i].allocated;
    }
    return lives[count - 1].allocated;
}

// A cache that replaces its entries has survivors of rising numbers too, but they have taken the place of
// others: of those from before the start, or of earlier ones that lived as long.
static bool replaces_its_objects(const struct judge *judge, const struct heap_life *lives, size_t count,
                                 int64_t level, int64_t gain) {
    int64_t quarter = time_of_level(lives, count, level / 4), inherited = 0, outlived = 0;
    for (const struct heap_life *life = lives; life < lives + count; life++) {
        if (!life->died) continue;
        if (life->allocated < judge->start) add_bytes(&inherited, life->bytes);
        if (life->allocated < quarter &&
            (double)life->died - (double)life->allocated >= ((double)judge->end - (double)quarter) / 2)
            add_bytes(&outlived, life->bytes);
    }
    bool are_recent = quarter > lives->allocated / 2 + judge->end / 2;
    return inherited > gain / 2 || (are_recent && outlived > level / 2);
}

// The JDK keeps its samples in bursts, so their number over time says nothing. A site counts if some are old,
// and it has gone on allocating for a good while, into the second half.
static bool has_lasting_samples(const struct judge *judge, const struct heap_life *lives, size_t count) {
    int64_t first = MAX(lives->allocated, judge->start), last = lives[count - 1].allocated;
    int64_t duration = judge->end - judge->start;
    return count >= MIN_SAMPLES && last >= judge->start + duration / 2 &&
           first <= judge->end - duration / 3 && last - first >= duration / 4;
}

static int64_t rate_of(const struct judge *judge, const struct heap_life *lives, size_t count) {
    int64_t step = (judge->end - judge->start) / LEVELS, levels[LEVELS], level = 0, gain = 0, samples = 0;
    size_t next = 0;
    for (int i = 0; i < LEVELS; levels[i++] = level)
        for (; next < count && lives[next].allocated <= judge->start + (i + 1) * step; next++) {
            if (lives[next].died) continue;
            add_bytes(&level, lives[next].bytes);
            if (lives[next].allocated < judge->start) continue;
            add_bytes(&gain, lives[next].bytes);
            samples++;
        }
    if (samples < MIN_SAMPLES) return 0;
    int root = 1;
    while (root * (int64_t)root < samples) root++;
    // The ratio of two halves has a standard deviation of 2 / root.
    int64_t rate = growth_rate(levels, LEVELS, step, MIN_GROWTH, 6.0 / root);
    return rate && !replaces_its_objects(judge, lives, count, level, gain) ? rate : 0;
}

// Gives the path that holds the most.
static uint32_t add_holders(const struct judge *judge, struct heap_life *lives, size_t count) {
    struct holder most = {0};
    qsort(lives, count, sizeof *lives, by_path);
    for (size_t i = 0; i < count;) {
        struct holder holder = {.path = lives[i].path, .stack = lives->stack};
        for (; i < count && lives[i].path == holder.path; i++)
            if (!lives[i].died) add_bytes(&holder.bytes, lives[i].bytes);
        if (!holder.path || !holder.bytes) continue;
        buffer_put(&judge->facts->memory.heap.holders, &holder, sizeof holder);
        if (holder.bytes > most.bytes) most = holder;
    }
    return most.path;
}

static int64_t age_at_end(const struct judge *judge, int64_t allocated) {
    return judge->facts->end - MIN(MAX(allocated, 0), judge->facts->end);
}

static struct leak leak_of(const struct judge *judge, struct heap_life *lives, size_t count, int64_t rate) {
    struct profile *profile = judge->profile;
    struct leak leak = {.part = MEMORY_HEAP, .per_second = rate};
    struct stack stack = profile_stack(profile, lives->stack);
    const struct frame *leaf = stack.depth ? profile_frame(profile, stack.frames[stack.depth - 1]) : NULL;
    bool has_class = leaf && frame_is_class(leaf->type);
    leak.class_name = has_class ? leaf->name : profile_add_string(profile, MEMORY_PARTS[MEMORY_HEAP].name);
    if (stack.depth > has_class)
        leak.stack = profile_intern(profile, &profile->stacks, stack.frames,
                                    (stack.depth - has_class) * sizeof *stack.frames);
    for (size_t i = 0; i < count; i++) {
        if (lives[i].died) continue;
        add_bytes(&leak.bytes, lives[i].bytes);
        leak.samples++;
    }
    leak.oldest_age = age_at_end(judge, time_of_level(lives, count, 0));
    leak.median_age = age_at_end(judge, time_of_level(lives, count, leak.bytes / 2));
    for (size_t i = 0; i < count; i++) lives[i].stack = leak.stack;
    leak.path = add_holders(judge, lives, count);
    return leak;
}

// Leaves the objects of the sites that are no leaks, and returns their number.
static size_t judge_sites(const struct judge *judge, struct heap_life *lives, size_t count) {
    size_t left = 0;
    qsort(lives, count, sizeof *lives, by_site);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && lives[end].stack == lives[first].stack) end++;
        int64_t rate = judge->facts->memory.heap.is_from_jdk
                           ? has_lasting_samples(judge, lives + first, end - first)
                           : rate_of(judge, lives + first, end - first);
        if (rate) {
            struct leak leak = leak_of(judge, lives + first, end - first, rate);
            buffer_put(&judge->facts->memory.leaks, &leak, sizeof leak);
            continue;
        }
        memmove(lives + left, lives + first, (end - first) * sizeof *lives);
        left += end - first;
    }
    return left;
}

// From the first frame outside the JDK to the leaf.
static uint32_t without_callers(struct profile *profile, uint32_t number) {
    struct stack stack = profile_stack(profile, number);
    for (uint32_t i = stack.depth; i--;) {
        const struct frame *frame = profile_frame(profile, stack.frames[i]);
        if (frame_is_java(frame->type) && !is_jdk_class(profile_string(profile, frame->owner)))
            return profile_intern(profile, &profile->stacks, stack.frames + i,
                                  (stack.depth - i) * sizeof *stack.frames);
    }
    return number;
}

static void map_stacks(struct profile *profile, struct heap_life *lives, size_t count,
                       uint32_t (*change)(struct profile *profile, uint32_t stack)) {
    struct id_map changed = {0};
    for (struct heap_life *life = lives; life < lives + count; life++) {
        uint64_t known = id_map_get(&changed, life->stack);
        if (!known)
            profile->out_of_memory |=
                !id_map_put(&changed, life->stack, known = change(profile, life->stack) + 1);
        life->stack = (uint32_t)known - 1;
    }
    id_map_free(&changed);
}

// A leak that many callers feed has too few samples in each stack, so what is left is judged again without
// them.
static void judge_all(const struct judge *judge, struct buffer *list) {
    struct heap_life *lives = (struct heap_life *)list->data;
    size_t count = list->size / sizeof *lives;
    struct memory_facts *memory = &judge->facts->memory;
    memory->heap.has_survivors = true;
    memory->heap.judged_until = judge->end;
    if (judge->end <= judge->start) return;
    map_stacks(judge->profile, lives, count, site_of_stack);
    count = judge_sites(judge, lives, count);
    map_stacks(judge->profile, lives, count, without_callers);
    judge_sites(judge, lives, count);
    judge->profile->out_of_memory |= memory->leaks.failed || memory->heap.holders.failed;
}

// Generational ZGC's young collections clear no weak reference, so they show nothing.
static int64_t last_marking(const struct judge *judge, int64_t limit, bool *needs_marking) {
    size_t count;
    const struct pause *pauses = PAUSES_LIST(judge->facts->pauses.list, struct pause, &count);
    // From JDK 24, Shenandoah may be generational, and its young markings have the same name.
    bool is_one_generation = strtol(profile_string(judge->profile, judge->facts->jvm_version), NULL, 10) < 24;
    while (count--) {
        const char *name = profile_string(judge->profile, pauses[count].name);
        if (is_one_generation && pauses[count].start <= limit && strstr(name, "Shenandoah Final Mark"))
            return pauses[count].start;
        bool is_young = !strcmp(name, "ZMarkEndYoung");
        *needs_marking |= is_young || !strcmp(name, "ZMarkEndOld");
        for (size_t i = 0; !is_young && pauses[count].start <= limit && i < COUNT_OF(WHOLE_MARKINGS); i++)
            if (!strncmp(name, WHOLE_MARKINGS[i], strlen(WHOLE_MARKINGS[i]))) return pauses[count].start;
    }
    return 0;
}

// Only what was allocated before the last collection is known to have survived, and only what was allocated
// before the last marking or search is known not to be garbage in the old generation.
void heap_leaks_find(struct profile *profile, unsigned side, struct heap_history *history) {
    struct profile_facts *facts = &profile->facts[side];
    struct judge judge = {profile, facts, facts->start, facts->start};
    int64_t reported = MAX(history->listed_at, facts->end - REPORT_DELAY);
    size_t count;
    const struct heap_life *lives = PAUSES_LIST(history->lives, struct heap_life, &count);
    while (count--) judge.end = MAX(judge.end, MIN(lives[count].allocated, facts->end));
    bool needs_marking = false;
    int64_t marked = last_marking(&judge, reported, &needs_marking);
    const struct heap_after_gc *sizes = PAUSES_LIST(facts->pauses.heap_sizes, struct heap_after_gc, &count);
    while (count && sizes[count - 1].time > reported) count--;
    // Under generational ZGC, the agent's proof of survival comes some cycles late, once it has been
    // promoted.
    int64_t collected = needs_marking ? judge.start / 2 + marked / 2 : count ? sizes[count - 1].time : marked;
    judge.end = MAX(judge.end, collected);
    int64_t confirmed = MAX(marked, history->searched_at);
    facts->memory.heap.is_unconfirmed = confirmed < judge.start / 2 + judge.end / 2;
    if (!facts->memory.heap.is_unconfirmed) judge.end = MIN(judge.end, confirmed);
    judge_all(&judge, &history->lives);
}

// Bytes a second, from the heap's lowest size in the second quarter to that in the last.
static double growth_of_heap(const struct profile_facts *facts, const struct heap_life *lives, size_t count) {
    enum { QUARTERS = 4 };
    struct heap_after_gc lowest[QUARTERS] = {{0}};
    size_t size_count;
    const struct heap_after_gc *sizes =
        PAUSES_LIST(facts->pauses.heap_sizes, struct heap_after_gc, &size_count);
    for (size_t i = 0; i < (size_count ? size_count : count); i++) {
        struct heap_after_gc size =
            size_count ? sizes[i] : (struct heap_after_gc){lives[i].allocated, lives[i].bytes, 0};
        if (size.time < facts->start || size.time > facts->end || size.used <= 0) continue;
        struct heap_after_gc *kept =
            &lowest[(size.time - facts->start) / ((facts->end - facts->start) / QUARTERS + 1)];
        if (!kept->used || size.used < kept->used) *kept = size;
    }
    struct heap_after_gc early = lowest[1], late = lowest[QUARTERS - 1];
    return early.used && late.used > early.used
               ? (double)(late.used - early.used) * NS_PER_SECOND / (double)(late.time - early.time)
               : 0;
}

// The JDK's few slots fill early, and a sample that stays alive keeps its slot. So a leak may have only old
// samples, just like a cache that has filled. The lives are sorted by site.
static void find_oldest_site(const struct judge *judge, struct heap_life *lives, size_t count) {
    size_t most = MIN_SAMPLES - 1, best = 0, best_end = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t old = 0;
        for (; end < count && lives[end].stack == lives[first].stack; end++)
            old += lives[end].allocated < judge->start / 2 + judge->end / 2;
        if (old <= most) continue;
        most = old;
        best = first;
        best_end = end;
    }
    struct heap_facts *heap = &judge->facts->memory.heap;
    if (best_end) heap->oldest = leak_of(judge, lives + best, best_end - best, 0);
    heap->holders.size = 0; // they have no bytes
}

static int64_t scaled(int64_t samples, double each) {
    return (int64_t)MIN((double)samples * each + 0.5, 0x1p54);
}

// The JDK's samples have no weights. So the sites are judged with a byte for each sample, and those that are
// leaks then share the heap's growth. Where the JDK has searched for paths, a sample with none is garbage.
void heap_leaks_find_in_old_objects(struct profile *profile, unsigned side, struct buffer *list) {
    struct profile_facts *facts = &profile->facts[side];
    struct memory_facts *memory = &facts->memory;
    struct heap_life *lives = (struct heap_life *)list->data;
    size_t count = list->size / sizeof *lives, kept = 0, earlier = memory->leaks.size;
    double growth = growth_of_heap(facts, lives, count), samples = 0;
    bool has_paths = false;
    for (size_t i = 0; i < count; i++) has_paths |= lives[i].path != 0;
    for (size_t i = 0; i < count; i++) {
        lives[i].bytes = 1;
        if (growth > 0 && (lives[i].path || !has_paths)) lives[kept++] = lives[i];
    }
    list->size = kept * sizeof *lives;
    memory->heap.is_from_jdk = true;
    memory->heap.is_unconfirmed = !has_paths;
    const struct judge judge = {profile, facts, facts->start, facts->end};
    judge_all(&judge, list);
    if (memory->leaks.size == earlier) {
        if (growth * (double)facts->duration / NS_PER_SECOND < MIN_UNPLACED_GROWTH) return;
        memory->heap.unplaced_rate = scaled(1, growth);
        if (!earlier) find_oldest_site(&judge, lives, kept);
        return;
    }
    struct leak *first = (struct leak *)(memory->leaks.data + earlier),
                *end = (struct leak *)(memory->leaks.data + memory->leaks.size);
    for (const struct leak *leak = first; leak < end; leak++) samples += (double)leak->samples;
    double rate = growth / samples, bytes = rate * (double)(facts->end - facts->start) / NS_PER_SECOND;
    for (struct leak *leak = first; leak < end; leak++) {
        leak->per_second = scaled(leak->samples, rate);
        leak->bytes = scaled(leak->samples, bytes);
    }
    struct holder *holders = (struct holder *)memory->heap.holders.data;
    for (size_t i = 0; i < memory->heap.holders.size / sizeof *holders; i++)
        holders[i].bytes = scaled(holders[i].bytes, bytes);
}
