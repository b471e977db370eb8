// The page's tables: names, stacks, tag sets and points, sorted so that they take few characters and so that
// the page finds a frame's callees side by side. profile/viewer/data.js reads them.
#include "profile/formats/html_page.h"

#include "base/compare.h"
#include "profile/classify.h"

#include <stdlib.h>

enum { TYPE_BITS = 4, TYPE_MASK = (1 << TYPE_BITS) - 1 };
_Static_assert(FRAME_TYPES <= 1 << TYPE_BITS, "a frame's type must fit in its code");

#define ITEMS(buffer, type) ((type *)(buffer).data)
#define ITEM_COUNT(buffer, type) ((buffer).size / sizeof(type))

// Without the frames that --skip leaves out. As in other outputs, root frames count first and the leaf stays.
static struct stack shown_stack(const struct page *page, uint32_t number) {
    const struct view_options *options = page->view.options;
    struct stack stack = profile_stack(page->view.profile, number);
    uint32_t skipped =
        MIN(options->skip - MIN(options->skip, options->group_count), stack.depth - !!stack.depth);
    return (struct stack){stack.frames + skipped, stack.depth - skipped};
}

static uint32_t name_at(const struct page *page, struct stack stack, uint32_t depth) {
    return page->frame_codes[stack.frames[depth]] >> TYPE_BITS;
}

static uint32_t type_at(const struct page *page, struct stack stack, uint32_t depth) {
    return page->frame_codes[stack.frames[depth]] & TYPE_MASK;
}

static uint32_t shared_depth(const struct page *page, struct stack a, struct stack b) {
    uint32_t depth = 0;
    while (depth < MIN(a.depth, b.depth) &&
           (a.frames[depth] == b.frames[depth] || name_at(page, a, depth) == name_at(page, b, depth)))
        depth++;
    return depth;
}

static int compare_names(const void *left, const void *right, void *data) {
    const struct view *view = &((const struct page *)data)->view;
    return strcmp(view_name(view, *(const uint32_t *)left)->bytes,
                  view_name(view, *(const uint32_t *)right)->bytes);
}

static int compare_stacks(const void *left, const void *right, void *page) {
    struct stack a = shown_stack(page, *(const uint32_t *)left),
                 b = shown_stack(page, *(const uint32_t *)right);
    uint32_t depth = shared_depth(page, a, b);
    if (depth == MIN(a.depth, b.depth)) return COMPARE(a.depth, b.depth);
    return COMPARE(name_at(page, a, depth), name_at(page, b, depth));
}

static int compare_series(const struct point *a, const struct point *b) {
    if (a->stack != b->stack) return COMPARE(a->stack, b->stack);
    if (a->tag_set != b->tag_set) return COMPARE(a->tag_set, b->tag_set);
    return COMPARE(a->side, b->side);
}

static int compare_points(const void *left, const void *right, UNUSED void *page) {
    const struct point *a = left, *b = right;
    int order = compare_series(a, b);
    return order ? order : COMPARE(a->tick, b->tick);
}

static void sort(struct page *page, struct buffer *items, size_t size,
                 int (*compare)(const void *, const void *, void *)) {
    page->view.failed |= items->failed;
    if (!page->view.failed && items->size) qsort_r(items->data, items->size / size, size, compare, page);
}

// Sorts a list of numbers below `limit`, and gives the place of each. NULL when memory has run out.
static uint32_t *sort_numbers(struct page *page, struct buffer *list, uint32_t limit,
                              int (*compare)(const void *, const void *, void *)) {
    sort(page, list, sizeof(uint32_t), compare);
    uint32_t *places = page->view.failed ? NULL : calloc(limit, sizeof *places);
    page->view.failed |= !places;
    for (uint32_t place = 0; places && place < ITEM_COUNT(*list, uint32_t); place++)
        places[ITEMS(*list, uint32_t)[place]] = place;
    return places;
}

static void list_once(struct page *page, struct buffer *list, struct id_map *listed, uint32_t number) {
    if (id_map_get(listed, number)) return;
    page->view.failed |= !id_map_put(listed, number, 1);
    buffer_put(list, &number, sizeof number);
}

static int64_t moment_of(const struct profile *profile, int64_t time) {
    int64_t elapsed = time - profile->time_origin;
    return elapsed / profile->time_step - (elapsed % profile->time_step < 0);
}

// A diff has no timeline, as its sides share no clock; nor has collapsed text, which holds no times.
static void measure_time(struct page *page) {
    const struct profile *profile = page->view.profile;
    if (!profile->time_origin || profile->side_count > 1 || profile_kinds(profile) & KIND_BIT(KIND_COLLAPSED))
        return;
    int64_t first = moment_of(profile, profile->facts[0].start),
            last = moment_of(profile, profile->facts[0].end - 1);
    for (size_t i = 0; i < profile->row_count; i++) {
        first = MIN(first, profile->rows[i].key.moment);
        last = MAX(last, profile->rows[i].key.moment);
    }
    page->first_moment = first;
    page->tick_count = last - first + 1;
}

// Leaves the profile's own stack numbers in the points.
static void gather_points(struct page *page) {
    const struct profile *profile = page->view.profile;
    struct id_map listed = {0};
    for (size_t i = 0; i < profile->row_count && !page->view.failed; i++) {
        const struct row *row = &profile->rows[i];
        if (!view_passes(&page->view, row)) continue;
        struct row_key tags = row->key;
        tags.stack = tags.moment = tags.kind = tags.side = 0;
        struct point point = {row->key.stack,
                              intern(&page->tag_sets, &tags, sizeof tags, NULL),
                              page->tick_count ? row->key.moment - page->first_moment : 0,
                              row->key.side,
                              row->key.kind,
                              row};
        page->view.failed |= point.tag_set == INTERN_NONE;
        buffer_put(&page->points, &point, sizeof point);
        list_once(page, &page->stacks, &listed, row->key.stack);
    }
    id_map_free(&listed);
}

static void code_frames(struct page *page) {
    const struct profile *profile = page->view.profile;
    struct id_map listed = {0};
    uint32_t *codes = page->frame_codes; // at first, the view's name + 1
    for (size_t i = 0; i < ITEM_COUNT(page->stacks, uint32_t); i++) {
        struct stack stack = shown_stack(page, ITEMS(page->stacks, uint32_t)[i]);
        for (const uint32_t *frame = stack.frames; frame < stack.frames + stack.depth; frame++) {
            if (codes[*frame]) continue;
            codes[*frame] = view_frame_name(&page->view, *frame) + 1;
            list_once(page, &page->names, &listed, codes[*frame] - 1);
        }
    }
    uint32_t *places = sort_numbers(page, &page->names, page->view.names.count, compare_names);
    for (uint32_t frame = 0; places && frame < profile->frames.count; frame++)
        if (codes[frame])
            codes[frame] = places[codes[frame] - 1] << TYPE_BITS | profile_frame(profile, frame)->type;
    free(places);
    id_map_free(&listed);
}

void page_open(struct page *page, const struct profile *profile, const struct view_options *options) {
    *page = (struct page){.frame_codes = calloc(profile->frames.count, sizeof *page->frame_codes)};
    view_open(&page->view, profile, options);
    page->view.failed |= !page->frame_codes;
    if (page->view.failed) return;
    measure_time(page);
    gather_points(page);
    code_frames(page);
    uint32_t *places = sort_numbers(page, &page->stacks, profile->stacks.count, compare_stacks);
    struct point *points = ITEMS(page->points, struct point);
    for (size_t i = 0; places && i < ITEM_COUNT(page->points, struct point); i++)
        points[i].stack = places[points[i].stack];
    free(places);
    sort(page, &page->points, sizeof *points, compare_points);
}

int page_close(struct page *page) {
    buffer_free(&page->names);
    buffer_free(&page->stacks);
    free(page->frame_codes);
    intern_free(&page->tag_sets);
    buffer_free(&page->points);
    return view_close(&page->view);
}

// Five bits a character, low bits first. The characters run from '?' to '~', so none is markup.
static void put_number(struct output *out, uint64_t number) {
    for (; number >= 32; number >>= 5) buffer_put_byte(&out->buffer, '?' + 32 + (number & 31));
    buffer_put_byte(&out->buffer, '?' + number);
}

#define NUMBERS_BEGIN(id) "<script type=\"text/plain\" id=\"" id "\">"
#define NUMBERS_END "</script>\n"

static void put_stack(const struct page *page, struct stack previous, struct stack stack,
                      struct output *out) {
    uint32_t shared = shared_depth(page, previous, stack), retyped = 0;
    for (uint32_t depth = 0; depth < shared; depth++)
        retyped += type_at(page, previous, depth) != type_at(page, stack, depth);
    put_number(out, shared);
    put_number(out, retyped);
    for (uint32_t depth = 0, last = 0; depth < shared; depth++) {
        if (type_at(page, previous, depth) == type_at(page, stack, depth)) continue;
        put_number(out, (uint64_t)(depth - last) << TYPE_BITS | type_at(page, stack, depth));
        last = depth;
    }
    put_number(out, stack.depth - shared);
    for (uint32_t depth = shared; depth < stack.depth; depth++) {
        int64_t step = (int64_t)name_at(page, stack, depth) - (depth ? name_at(page, stack, depth - 1) : 0);
        put_number(out, (step < 0 ? -2 * step - 1 : 2 * step) << TYPE_BITS | type_at(page, stack, depth));
    }
}

void page_put_stacks(const struct page *page, struct output *out) {
    const uint32_t *stacks = ITEMS(page->stacks, uint32_t);
    size_t count = ITEM_COUNT(page->stacks, uint32_t), frames = 0;
    for (size_t i = 0; i < count; i++) frames += shown_stack(page, stacks[i]).depth;
    buffer_put_text(&out->buffer, NUMBERS_BEGIN("stacks"));
    put_number(out, count);
    put_number(out, frames);
    for (size_t i = 0; i < count; i++) {
        put_stack(page, shown_stack(page, i ? stacks[i - 1] : 0), shown_stack(page, stacks[i]), out);
        output_commit(out);
    }
    buffer_put_text(&out->buffer, NUMBERS_END);
}

// The first point of these kinds from `index` on, or NULL.
static const struct point *next_point(const struct page *page, unsigned kinds, size_t *index) {
    while (*index < ITEM_COUNT(page->points, struct point)) {
        const struct point *point = &ITEMS(page->points, struct point)[(*index)++];
        if (kinds & KIND_BIT(point->kind)) return point;
    }
    return NULL;
}

static unsigned types_in(const struct page *page, struct stack stack) {
    unsigned types = 0;
    for (uint32_t depth = 0; depth < stack.depth; depth++) types |= 1u << type_at(page, stack, depth);
    return types;
}

unsigned page_put_series(const struct page *page, unsigned kinds, struct amounts *total, struct output *out) {
    enum kind kind = first_kind(kinds);
    const struct profile *profile = page->view.profile;
    bool is_counted = profile_unit(profile, kinds) == UNIT_SAMPLES;
    uint64_t usual_weight = is_counted ? 1 : profile->facts[0].totals[kind].interval;
    size_t series_count = 0, point_count = 0, index = 0;
    unsigned types = 0;
    for (const struct point *last = NULL, *point; (point = next_point(page, kinds, &index)); last = point) {
        series_count += !last || compare_series(last, point);
        point_count++;
        if (!last || last->stack != point->stack)
            types |= types_in(page, shown_stack(page, point->row->key.stack));
    }
    buffer_printf(&out->buffer, NUMBERS_BEGIN("profile-%s"), KINDS[kind].name);
    put_number(out, series_count);
    put_number(out, point_count);
    put_number(out, usual_weight);

    index = 0;
    for (const struct point *last = NULL, *point = next_point(page, kinds, &index), *next; point;
         last = point, point = next) {
        next = next_point(page, kinds, &index);
        const struct row *row = point->row;
        bool begins = !last || compare_series(last, point), goes_on = next && !compare_series(point, next);
        uint64_t weight = is_counted ? row->count : row->weight;
        bool is_unusual = row->count != 1 || weight != usual_weight;
        if (begins) {
            put_number(out, point->stack - (last ? last->stack : 0));
            put_number(out, ((uint64_t)point->tag_set + 1) * profile->side_count - 1 - row->key.side);
        }
        put_number(out, (uint64_t)(point->tick - (begins ? 0 : last->tick)) << 2 | is_unusual << 1 | goes_on);
        if (is_unusual) {
            bool is_multiple = weight == row->count * usual_weight;
            put_number(out, row->count << 1 | is_multiple);
            if (!is_multiple) put_number(out, weight);
        }
        total->count[row->key.side] += row->count;
        total->weight[row->key.side] += weight;
        output_commit(out);
    }
    buffer_put_text(&out->buffer, NUMBERS_END);
    return types;
}

// Empty if the samples have no value in this dimension.
static const char *value_of(struct page *page, const struct group *group, const struct row_key *tags) {
    const struct profile *profile = page->view.profile;
    const struct thread *thread = profile_thread(profile, tags->thread);
    const struct context *context = profile_context(profile, tags->context);
    switch (group->facet) {
    case FACET_CATEGORY: return category_name(profile->rules, tags->category);
    case FACET_POOL: return profile_string(profile, thread->pool);
    case FACET_STATE: return STATE_NAMES[tags->state];
    case FACET_SPAN: return profile_string(profile, context->span);
    case FACET_LABEL: return profile_string(profile, context_label(profile, context, group->key));
    case FACET_THREAD:
        if (!thread->name && !thread->id) return "";
        break;
    case FACET_TRACE:
        if (!context->trace_hi && !context->trace_lo) return "";
        break;
    }
    // As its root frame is spelled, but for the brackets.
    const struct interned *name =
        view_name(&page->view, view_group_name(&page->view, group, &(struct row){.key = *tags}));
    if (page->view.failed) return "";
    page->view.text.size = 0;
    buffer_put(&page->view.text, name->bytes + 1, name->size - 2);
    return buffer_text(&page->view.text);
}

static void put_empty_run(struct output *out, uint32_t *length) {
    if (!*length) return;
    put_number(out, 0);
    put_number(out, *length);
    *length = 0;
}

void page_put_dimension(struct page *page, const struct group *group, unsigned index,
                        struct intern_table *values, struct output *out) {
    uint32_t empty_run = 0;
    page->view.failed |= intern(values, "", 0, NULL) == INTERN_NONE;
    buffer_printf(&out->buffer, NUMBERS_BEGIN("dimension-%u"), index);
    for (uint32_t set = 0; set < page->tag_sets.count && !page->view.failed; set++) {
        const char *text = value_of(page, group, (const struct row_key *)page->tag_sets.items[set].bytes);
        uint32_t value = intern(values, text, strlen(text), NULL);
        page->view.failed |= value == INTERN_NONE;
        empty_run += !value;
        if (!value) continue;
        put_empty_run(out, &empty_run);
        put_number(out, value);
        output_commit(out);
    }
    put_empty_run(out, &empty_run);
    buffer_put_text(&out->buffer, NUMBERS_END);
}
