// Builds the page's tables: names, stacks, tag sets and points, sorted so that they take few characters and
// so that the page finds a frame's callees side by side.
#include "profile/formats/html_page.h"

#include "base/block.h"

#include <stdlib.h>

_Static_assert(PROFILE_FRAME_TYPES <= 1 << TYPE_BITS, "a frame's type must fit in its code");

enum { ROWS_AHEAD = 16 };

// Zeroed. NULL once memory has run out.
static void *allocate(struct page *page, size_t count, size_t size) {
    void *items = page->view.failed ? NULL : block_for_table(count + 1, size);
    page->view.failed |= !items;
    return items;
}

// A diff has no timeline, as its sides share no clock; nor has collapsed text, which holds no times.
static void measure_time(struct page *page) {
    const struct profile *profile = page->view.profile;
    if (!profile->time_origin || profile->side_count > 1 || profile_kinds(profile) & KIND_BIT(KIND_COLLAPSED))
        return;
    int64_t first = profile_bucket(profile, profile->facts[0].start),
            last = profile_bucket(profile, profile->facts[0].end - 1);
    for (size_t i = 0; i < profile->row_count; i++) {
        first = MIN(first, profile->rows[i].key.bucket);
        last = MAX(last, profile->rows[i].key.bucket + (INT64_C(1) << profile->rows[i].key.scale) - 1);
    }
    page->first_bucket = first;
    page->tick_count = last - first + 1;
}

// As in other outputs, --skip counts root frames first, and the leaf stays.
static struct stack without_skipped(const struct page *page, uint32_t number) {
    const struct view_options *options = page->view.options;
    struct stack stack = profile_stack(page->view.profile, number);
    uint32_t skipped =
        MIN(options->skip - MIN(options->skip, options->group_count), stack.depth - !!stack.depth);
    return (struct stack){stack.frames + skipped, stack.depth - skipped};
}

static void mark_stacks_of_requests(const struct profile *profile, bool *is_wanted) {
    size_t count;
    const struct request_part *parts = REQUEST_ITEMS(profile->requests.parts, struct request_part, &count);
    for (size_t i = 0; i < count; i++) is_wanted[parts[i].stack] = is_wanted[parts[i].blocker_stack] = true;
    is_wanted[0] = false;
}

// Lists the stacks, and counts the points of each by the profile's number for it.
static void choose_rows(struct page *page, bool *is_chosen, uint32_t *point_counts) {
    const struct profile *profile = page->view.profile;
    for (size_t i = 0; i < profile->row_count; i++) {
        is_chosen[i] = view_passes(&page->view, &profile->rows[i]);
        point_counts[profile->rows[i].key.stack] += is_chosen[i];
        page->point_count += is_chosen[i];
    }
    bool *is_of_request = allocate(page, profile->stacks.count, sizeof *is_of_request);
    page->stacks = allocate(page, profile->stacks.count, sizeof *page->stacks);
    if (is_of_request) mark_stacks_of_requests(profile, is_of_request);
    for (uint32_t number = 0; is_of_request && page->stacks && number < profile->stacks.count; number++)
        if (point_counts[number] || is_of_request[number])
            page->stacks[page->stack_count++] =
                (struct shown_stack){.frames = without_skipped(page, number), .number = number};
    free(is_of_request);
}

static int compare_names(const void *left, const void *right, void *view) {
    return strcmp(view_name(view, *(const uint32_t *)left)->bytes,
                  view_name(view, *(const uint32_t *)right)->bytes);
}

// The sorted position of each of the view's names that a frame has. NULL when memory runs out.
static uint32_t *sort_names(struct page *page) {
    uint32_t *positions = allocate(page, page->view.names.count, sizeof *positions);
    for (uint32_t frame = 0; positions && frame < page->view.profile->frames.count; frame++) {
        if (!page->frame_codes[frame]) continue;
        uint32_t name = view_frame_name(&page->view, frame);
        if (!positions[name]++) buffer_put(&page->names, &name, sizeof name);
    }
    page->view.failed |= page->names.failed;
    uint32_t *names = (uint32_t *)page->names.data;
    size_t count = page->view.failed ? 0 : page->names.size / sizeof *names;
    if (count) qsort_r(names, count, sizeof *names, compare_names, &page->view);
    for (uint32_t position = 0; positions && position < count; position++)
        positions[names[position]] = position;
    return positions;
}

static void code_frames(struct page *page) {
    const struct profile *profile = page->view.profile;
    uint32_t *codes = page->frame_codes; // at first, a bit for the type
    for (struct shown_stack *stack = page->stacks; stack < page->stacks + page->stack_count; stack++) {
        for (uint32_t depth = 0; depth < stack->frames.depth; depth++) {
            uint32_t frame = stack->frames.frames[depth];
            if (UNLIKELY(!codes[frame])) {
                codes[frame] = 1u << profile_frame(profile, frame)->type;
                page->is_frame_used[frame] = true;
                view_frame_name(&page->view, frame);
            }
            stack->types |= codes[frame];
        }
    }
    uint32_t *positions = sort_names(page);
    for (uint32_t frame = 0; positions && frame < profile->frames.count; frame++)
        if (codes[frame])
            codes[frame] = positions[view_frame_name(&page->view, frame)] << TYPE_BITS |
                           profile_frame(profile, frame)->type;
    free(positions);
}

// Each `shared` is the prefix in common with the stack that was output last. Afterwards, that of the stack
// that sorts later is the prefix in common with the other.
static bool comes_first(const struct page *page, struct shown_stack *a, struct shown_stack *b) {
    if (a->shared != b->shared) return a->shared > b->shared;
    struct stack left = a->frames, right = b->frames;
    uint32_t depth = a->shared, end = MIN(left.depth, right.depth);
    while (depth < end && (left.frames[depth] == right.frames[depth] ||
                           name_at(page, left, depth) == name_at(page, right, depth)))
        depth++;
    bool is_first =
        depth == end ? left.depth <= right.depth : name_at(page, left, depth) < name_at(page, right, depth);
    (is_first ? b : a)->shared = depth;
    return is_first;
}

// A merge sort that remembers how far neighbours agree, since stacks have long common roots.
static void sort_stacks(const struct page *page, struct shown_stack *stacks, size_t count,
                        struct shown_stack *spare) {
    if (count < 2) return;
    size_t half = count / 2;
    sort_stacks(page, stacks, half, spare);
    sort_stacks(page, stacks + half, count - half, spare);
    memcpy(spare, stacks, half * sizeof *stacks);
    for (struct shown_stack *left = spare, *right = stacks + half, *to = stacks; left < spare + half; to++)
        *to = right == stacks + count || comes_first(page, left, right) ? *left++ : *right++;
}

static int compare_points(const void *left, const void *right) {
    const struct point *a = left, *b = right;
    int order = compare_series(a, b);
    return order ? order : COMPARE(a->tick, b->tick);
}

static struct point point_of(struct page *page, const struct row *row) {
    struct row_key tags = row->key;
    tags.stack = tags.bucket = tags.scale = tags.kind = tags.side = 0;
    struct point point = {.tag_set = intern(&page->tag_sets, &tags, sizeof tags, NULL),
                          .tick = page->tick_count ? row->key.bucket - page->first_bucket : 0,
                          .side = row->key.side,
                          .kind = row->key.kind,
                          .scale = page->tick_count ? row->key.scale : 0,
                          .is_idle = is_idle_time(&row->key),
                          .count = row->count,
                          .weight = row->weight};
    page->view.failed |= point.tag_set == INTERN_NONE;
    return point;
}

// The points are first grouped by stack, so that only each group needs sorting.
static void collect_points(struct page *page, const bool *is_chosen, uint32_t *point_counts) {
    const struct profile *profile = page->view.profile;
    uint32_t *ends = point_counts, start = 0;
    for (size_t i = 0; i < page->stack_count; i++) {
        uint32_t count = point_counts[page->stacks[i].number];
        ends[page->stacks[i].number] = start;
        start += count;
    }
    struct point *points = page->points = allocate(page, page->point_count, sizeof *points);
    if (!points) return;
    for (size_t i = 0; i < profile->row_count; i++) {
        if (i + ROWS_AHEAD < profile->row_count)
            prefetch(&points[ends[profile->rows[i + ROWS_AHEAD].key.stack]]);
        if (is_chosen[i]) points[ends[profile->rows[i].key.stack]++] = point_of(page, &profile->rows[i]);
    }
    start = 0;
    for (uint32_t position = 0; position < page->stack_count; position++) {
        uint32_t end = ends[page->stacks[position].number];
        bool is_sorted = true;
        for (uint32_t i = start; i < end; i++) {
            points[i].stack = position;
            is_sorted &= i == start || compare_points(&points[i - 1], &points[i]) <= 0;
        }
        if (!is_sorted) qsort(points + start, end - start, sizeof *points, compare_points);
        start = end;
    }
}

void page_open(struct page *page, const struct profile *profile, const struct view_options *options) {
    *page = (struct page){0};
    view_open(&page->view, profile, options);
    measure_time(page);
    page->frame_codes = allocate(page, profile->frames.count, sizeof *page->frame_codes);
    page->is_frame_used = allocate(page, profile->frames.count, sizeof *page->is_frame_used);
    bool *is_chosen = allocate(page, profile->row_count, sizeof *is_chosen);
    uint32_t *point_counts = allocate(page, profile->stacks.count, sizeof *point_counts);
    if (is_chosen && point_counts) choose_rows(page, is_chosen, point_counts);
    if (!page->view.failed) code_frames(page);
    struct shown_stack *spare = allocate(page, page->stack_count / 2, sizeof *spare);
    if (spare) sort_stacks(page, page->stacks, page->stack_count, spare);
    free(spare);
    if (is_chosen && point_counts && !page->view.failed) collect_points(page, is_chosen, point_counts);
    free(is_chosen);
    free(point_counts);
}

void page_put_text(struct json *json, const char *key, const char *text) {
    struct buffer *out = json_member(json, key);
    buffer_put_byte(out, '"');
    json_put_escaped(out, text, strlen(text), true);
    buffer_put_byte(out, '"');
}

int page_close(struct page *page) {
    buffer_free(&page->names);
    free(page->stacks);
    free(page->frame_codes);
    free(page->is_frame_used);
    intern_free(&page->tag_sets);
    free(page->points);
    return view_close(&page->view);
}
