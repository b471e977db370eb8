#include "agent/jvm/heap_walk.h"

#include "agent/unwind/heap.h"
#include "agent/unwind/synthetic_frames.h"
#include "base/clock.h"
#include "base/id_map.h"
#include "native/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    QUEUE_SIZE = 1 << 20, // once it is half full, the newest entries go first, which keeps it short
    MAX_STEPS = 1 << 19,
    ELEMENTS_AT_ONCE = 1024,
    REGION_SHIFT = 24,
    REGION_BYTES = 1 << (REGION_SHIFT - 6), // a bit for each 8 bytes
    CLOCK_PERIOD = 1024,
    PREFETCH_DISTANCE = 32,
    SPARSE = 6, // a map with this much room for each entry seldom needs a second probe
};

// An instance field's id is its offset, shifted. That of a static field points to a JNIid.
enum { FIELD_ID_SHIFT = 2, JNI_ID_OFFSET = 16, HANDLE_TAG_BITS = 3 };

static struct { intptr_t super, layout_helper, mirror_klass, array_length; } vm;

// What the walk adds to a class.
struct class_state {
    uintptr_t klass, mirror;
    uint32_t super; // its index + 1
    uint32_t elements_offset;
    bool has_references, is_reached;
};

struct entry {
    uintptr_t object;
    struct heap_step via;
    uint32_t class, next_element;
};

// The object that is being scanned.
struct holder {
    struct heap_step via;
    size_t class;
};

// A reference that waits while its object and its mark are fetched, since both are seldom in the caches.
struct pending {
    uintptr_t object;
    uint8_t *marks; // the byte that has its bit
    struct heap_step step;
    struct holder holder; // unless the step begins a path
};

struct walker {
    struct heap_walk *walk;
    struct class_state *states;
    struct id_map by_klass, by_mirror, targets, steps; // each to an index + 1
    struct id_map regions;                             // to their bitmaps
    struct entry *queue;
    size_t head, tail, missing;
    struct pending pending[PREFETCH_DISTANCE];
    size_t pending_head, pending_tail;
    uint32_t class_class; // the index + 1 of java.lang.Class
    bool has_gaps;        // some references could not be followed
};

bool heap_walk_prepare(const struct jvm_access *jvm) {
    intptr_t mirror_klass = vm_structs_offset(jvm->structs, "java_lang_Class::_klass_offset");
    vm.array_length = synthetic_layout.header == CLASS_IS_IN_MARK  ? 8
                      : synthetic_layout.header == CLASS_IS_NARROW ? 12
                                                                   : 16;
    vm.super = vm_structs_offset(jvm->structs, "Klass::_super");
    vm.layout_helper = vm_structs_offset(jvm->structs, "Klass::_layout_helper");
    if (mirror_klass == VM_ABSENT || vm.super == VM_ABSENT || vm.layout_helper == VM_ABSENT) return false;
    vm.mirror_klass = *(const int *)mirror_klass;
    return heap_prepare(jvm->structs, jvm->layout, &(struct error){0}) == 0 && synthetic_layout.knows_classes;
}

static void *map_zeros(size_t size, int flags) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

// As a field where it can be, since heap_root refuses an object that ZGC is about to move.
static uintptr_t address_of(jobject reference) {
    uintptr_t slot = (uintptr_t)reference & ~(uintptr_t)HANDLE_TAG_BITS;
    return heap.is_narrow ? heap_root(slot) : heap_field(slot, 0);
}

// The index + 1, or 0.
static uint32_t class_of(const struct walker *walker, uintptr_t object) {
    return (uint32_t)id_map_get(&walker->by_klass, class_of_object(object));
}

static bool require(struct walker *walker, bool succeeded) {
    walker->walk->is_cut_short |= !succeeded;
    return succeeded;
}

// NULL when memory runs out.
static uint8_t *marks_of(struct walker *walker, uintptr_t object) {
    uintptr_t region = object >> REGION_SHIFT;
    uint8_t *bitmap = (uint8_t *)id_map_get(&walker->regions, region);
    if (UNLIKELY(!bitmap)) {
        if (!require(walker, id_map_reserve(&walker->regions, SPARSE * walker->regions.count + 1) &&
                                 (bitmap = map_zeros(REGION_BYTES, MAP_POPULATE))))
            return NULL;
        id_map_put(&walker->regions, region, (uintptr_t)bitmap);
    }
    return bitmap + object / 64 % REGION_BYTES;
}

// The first step is STEP_UNKNOWN, which stands for those that there is no room for.
static uint32_t number_of(struct walker *walker, struct heap_step step) {
    struct buffer *steps = &walker->walk->steps;
    uint64_t key = (uint64_t)step.parent << 44 | (uint64_t)step.class << 22 | step.field;
    uint64_t known = id_map_get(&walker->steps, key), count = steps->size / sizeof step;
    if (known) return (uint32_t)known - 1;
    if (count == MAX_STEPS) return 0;
    buffer_put(steps, &step, sizeof step);
    return require(walker, !steps->failed && id_map_put(&walker->steps, key, count + 1)) ? (uint32_t)count
                                                                                         : 0;
}

// A link between two objects of one class adds no step, so that a list or a tree has one path.
static struct heap_step step_to(struct walker *walker, const struct pending *reference, uint32_t class) {
    struct heap_step step = reference->step;
    if (step.field >= STEP_THREAD) return step;
    if (class == reference->holder.class && step.field < STEP_ELEMENT && class + 1 != walker->class_class)
        return reference->holder.via;
    step.parent = number_of(walker, reference->holder.via);
    return step;
}

static void visit_oldest_pending(struct walker *walker) {
    const struct pending *reference = &walker->pending[walker->pending_head++ % PREFETCH_DISTANCE];
    uintptr_t object = reference->object;
    uint8_t mark = (uint8_t)(1 << object / 8 % 8);
    if (*reference->marks & mark) return;
    *reference->marks |= mark;
    walker->walk->visited++;
    uint32_t class = class_of(walker, object);
    uint64_t target = id_map_get(&walker->targets, object);
    if (target) {
        walker->walk->targets[target - 1].last = step_to(walker, reference, class - 1);
        walker->walk->targets[target - 1].is_found = true;
        walker->missing--;
    }
    walker->has_gaps |= !class;
    if (!class || (!walker->states[class - 1].has_references && walker->states[class - 1].is_reached)) return;
    if (require(walker, walker->tail - walker->head < QUEUE_SIZE))
        walker->queue[walker->tail++ % QUEUE_SIZE] =
            (struct entry){object, step_to(walker, reference, class - 1), class - 1, 0};
}

// Even a small object often lies in two cache lines.
static void prefetch_object(uintptr_t object) {
    enum { USUAL_SIZE = 32 };
    prefetch((const void *)object);
    prefetch((const void *)(object + USUAL_SIZE - 1));
}

static inline void reach(struct walker *walker, uintptr_t object, struct holder holder,
                         struct heap_step step) {
    walker->has_gaps |= object == HEAP_UNREADABLE;
    uint8_t *marks = heap_is_object(object) ? marks_of(walker, object) : NULL;
    if (!marks) return;
    prefetch(marks);
    prefetch_object(object);
    if (walker->pending_tail - walker->pending_head == PREFETCH_DISTANCE) visit_oldest_pending(walker);
    walker->pending[walker->pending_tail++ % PREFETCH_DISTANCE] =
        (struct pending){object, marks, step, holder};
}

static void scan_fields(struct walker *walker, uintptr_t object, struct holder holder, uint32_t owner,
                        bool are_static) {
    const struct heap_classes *classes = walker->walk->classes;
    const struct heap_class *class = heap_class_at(classes, owner);
    walker->has_gaps |= class->hides_references && !are_static;
    for (uint32_t i = class->first_field; i < class->first_field + class->field_count; i++) {
        uintptr_t id = (uintptr_t)heap_class_field_at(classes, i)->id;
        if (heap_class_field_at(classes, i)->is_static != are_static) continue;
        if (are_static && peek_word(id) != walker->states[owner].klass) {
            walker->has_gaps = true;
            continue;
        }
        intptr_t offset = are_static ? peek_i32(id + JNI_ID_OFFSET) : (intptr_t)(id >> FIELD_ID_SHIFT);
        reach(walker, heap_field(object, offset), holder,
              (struct heap_step){0, are_static ? owner : holder.class, i});
    }
}

// The rest of a long array goes back to the end of the queue that it came from.
static void scan_elements(struct walker *walker, struct entry rest, struct holder holder, bool is_newest) {
    int64_t length = peek_i32(rest.object + vm.array_length), first = rest.next_element;
    int64_t end = MIN(length, first + ELEMENTS_AT_ONCE), size = heap.is_narrow ? 4 : 8;
    rest.next_element = (uint32_t)end;
    if (end < length && require(walker, walker->tail - walker->head < QUEUE_SIZE))
        walker->queue[(is_newest ? walker->tail++ : --walker->head) % QUEUE_SIZE] = rest;
    for (int64_t i = first; i < end; i++)
        reach(walker, heap_field(rest.object, walker->states[holder.class].elements_offset + i * size),
              holder, (struct heap_step){0, holder.class, STEP_ELEMENT});
}

static void scan(struct walker *walker, struct entry entry, bool is_newest) {
    struct holder holder = {entry.via, entry.class};
    uint32_t class = entry.class + 1;
    struct class_state *state = &walker->states[holder.class];
    if (!state->is_reached)
        reach(walker, state->mirror, holder, (struct heap_step){0, holder.class, STEP_CLASS});
    state->is_reached = true;
    if (state->elements_offset) {
        scan_elements(walker, entry, holder, is_newest);
        return;
    }
    uint64_t described = class == walker->class_class ? id_map_get(&walker->by_mirror, entry.object) : 0;
    if (described) scan_fields(walker, entry.object, holder, (uint32_t)described - 1, true);
    for (uint32_t owner = class; owner; owner = walker->states[owner - 1].super)
        scan_fields(walker, entry.object, holder, owner - 1, false);
}

static void drain(struct walker *walker) {
    for (size_t turn = 1; walker->missing; turn++) {
        if (!(turn % CLOCK_PERIOD) && !require(walker, monotonic_ns() < walker->walk->deadline)) return;
        if (walker->head == walker->tail) {
            if (walker->pending_head == walker->pending_tail) return;
            visit_oldest_pending(walker);
            continue;
        }
        bool is_newest = walker->tail - walker->head > QUEUE_SIZE / 2;
        if (!is_newest)
            prefetch_object(walker->queue[(walker->head + PREFETCH_DISTANCE) % QUEUE_SIZE].object);
        scan(walker, walker->queue[(is_newest ? --walker->tail : walker->head++) % QUEUE_SIZE], is_newest);
    }
}

static void describe_classes(struct walker *walker, size_t count) {
    enum { HEADER_SIZE_SHIFT = 16 };
    const struct heap_classes *classes = walker->walk->classes;
    for (size_t i = 0; i < count; i++) {
        struct class_state *state = &walker->states[i];
        state->mirror = address_of(heap_class_at(classes, i)->mirror);
        if (!heap_is_object(state->mirror) || !(state->klass = peek_word(state->mirror + vm.mirror_klass)))
            continue;
        require(walker, id_map_put(&walker->by_klass, state->klass, i + 1) &&
                            id_map_put(&walker->by_mirror, state->mirror, i + 1));
        if (heap_class_at(classes, i)->is_reference_array)
            state->elements_offset =
                (uint8_t)(peek_i32(state->klass + vm.layout_helper) >> HEADER_SIZE_SHIFT);
    }
    for (struct class_state *state = walker->states; state < walker->states + count; state++) {
        if (!state->klass) continue;
        state->super = (uint32_t)id_map_get(&walker->by_klass, peek_word(state->klass + vm.super));
        if (!walker->class_class) walker->class_class = class_of(walker, state->mirror);
    }
    for (size_t i = 0; i < count; i++) {
        struct class_state *state = &walker->states[i];
        state->has_references = state->elements_offset;
        state->is_reached = heap_class_at(classes, i)->is_permanent;
        for (size_t owner = i + 1; owner; owner = walker->states[owner - 1].super)
            state->has_references |= heap_class_at(classes, owner - 1)->field_count > 0;
    }
}

static void reach_roots(struct walker *walker, uint32_t field) {
    const struct heap_walk *walk = walker->walk;
    for (size_t i = 0; i < walk->root_count; i++)
        if (walk->roots[i].field == field)
            reach(walker, address_of(walk->roots[i].object), (struct holder){0},
                  (struct heap_step){.field = field});
}

// A field says more than a local variable that refers to the same object, so those come last.
static void search(struct walker *walker, size_t class_count) {
    struct heap_walk *walk = walker->walk;
    number_of(walker, (struct heap_step){.field = STEP_UNKNOWN});
    require(walker, id_map_reserve(&walker->by_klass, SPARSE * class_count) &&
                        id_map_reserve(&walker->targets, SPARSE * walk->target_count));
    describe_classes(walker, class_count);
    for (size_t i = 0; i < walk->target_count; i++) {
        uintptr_t object = address_of(walk->targets[i].object);
        if (heap_is_object(object)) require(walker, id_map_put(&walker->targets, object, i + 1));
    }
    walker->missing = walker->targets.count;
    for (size_t i = 0; i < class_count; i++)
        if (heap_class_at(walk->classes, i)->is_permanent)
            reach(walker, walker->states[i].mirror, (struct holder){0},
                  (struct heap_step){.field = STEP_STATICS});
    for (uint32_t field = STEP_THREAD; field <= STEP_NATIVE; field++) {
        reach_roots(walker, field);
        drain(walker);
    }
    walk->is_exhaustive = !walk->is_cut_short && (!walker->has_gaps || !walker->missing);
    // A concurrent collector may have moved a target, whose new address was then not known for one.
    for (struct heap_target *target = walk->targets; target < walk->targets + walk->target_count; target++)
        target->is_garbage = walk->is_exhaustive && !target->is_found &&
                             id_map_get(&walker->targets, address_of(target->object));
}

void heap_walk_run(struct heap_walk *walk) {
    size_t class_count = walk->classes->list.size / sizeof(struct heap_class);
    struct walker walker = {.walk = walk,
                            .states = calloc(class_count, sizeof *walker.states),
                            .queue = map_zeros(QUEUE_SIZE * sizeof *walker.queue, 0)};
    if (walker.queue) madvise(walker.queue, QUEUE_SIZE * sizeof *walker.queue, MADV_HUGEPAGE);
    bool fits_keys =
        MAX(class_count, walk->classes->fields.size / sizeof(struct heap_class_field)) < STEP_ELEMENT;
    if (require(&walker, walker.states && walker.queue && fits_keys)) search(&walker, class_count);
    for (size_t i = 0; i < walker.regions.capacity; i++)
        if (walker.regions.entries[i].value) munmap((void *)walker.regions.entries[i].value, REGION_BYTES);
    if (walker.queue) munmap(walker.queue, QUEUE_SIZE * sizeof *walker.queue);
    free(walker.states);
    struct id_map *maps[] = {&walker.by_klass, &walker.by_mirror, &walker.targets, &walker.steps,
                             &walker.regions};
    for (size_t i = 0; i < COUNT_OF(maps); i++) id_map_free(maps[i]);
}
