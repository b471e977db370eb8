// Writes the page's tables as characters. profile/viewer/data.js reads them.
#include "profile/formats/html_page.h"

#include "profile/classify/classify.h"

enum { STACKS_AHEAD = 8 };

// A marker that stands where a count would. As a count it would mean no samples and no weight.
enum { SPREAD_MARK = 1 };

static uint32_t type_at(const struct page *page, struct stack stack, uint32_t depth) {
    return page->frame_codes[stack.frames[depth]] & TYPE_MASK;
}

static void prefetch_stack(const struct page *page, size_t position) {
    enum { FRAMES_IN_A_CACHE_LINE = 16 };
    if (position >= page->stack_count) return;
    struct stack stack = page->stacks[position].frames;
    for (uint32_t depth = 0; depth < stack.depth; depth += FRAMES_IN_A_CACHE_LINE)
        prefetch(stack.frames + depth);
}

static void put_stack(const struct page *page, struct stack previous, const struct shown_stack *shown,
                      struct outstream *out) {
    struct stack stack = shown->frames;
    uint32_t shared = shown->shared, retyped = 0;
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

void page_put_stacks(const struct page *page, struct outstream *out) {
    const struct shown_stack *stacks = page->stacks;
    size_t frames = 0;
    for (size_t i = 0; i < page->stack_count; i++) frames += stacks[i].frames.depth;
    buffer_put_text(&out->buffer, NUMBERS_BEGIN("stacks"));
    put_number(out, page->stack_count);
    put_number(out, frames);
    for (size_t i = 0; i < page->stack_count; i++) {
        prefetch_stack(page, i + STACKS_AHEAD);
        put_stack(page, stacks[i - (i > 0)].frames, &stacks[i], out);
        outstream_commit(out);
    }
    buffer_put_text(&out->buffer, NUMBERS_END);
}

static uint32_t line_at(const struct page *page, struct stack stack, uint32_t depth) {
    return (uint32_t)MAX(profile_frame(page->view.profile, stack.frames[depth])->line, 0);
}

static bool has_other_line(const struct page *page, struct stack a, struct stack b, uint32_t depth) {
    return a.frames[depth] != b.frames[depth] && line_at(page, a, depth) != line_at(page, b, depth);
}

void page_put_lines(const struct page *page, struct outstream *out) {
    const struct profile *profile = page->view.profile;
    bool has_lines = false;
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        has_lines |= profile_frame(profile, frame)->line > 0;
    if (!has_lines) return;
    buffer_put_text(&out->buffer, NUMBERS_BEGIN("lines"));
    for (size_t i = 0; i < page->stack_count; i++) {
        struct stack stack = page->stacks[i].frames, previous = page->stacks[i - (i > 0)].frames;
        uint32_t shared = page->stacks[i].shared;
        prefetch_stack(page, i + STACKS_AHEAD);
        put_number(out, shared);
        for (uint32_t depth = 0, next = 0; depth < shared; depth++) {
            if (!has_other_line(page, previous, stack, depth)) continue;
            put_number(out, depth - next + 1);
            put_number(out, line_at(page, stack, depth));
            next = depth + 1;
        }
        put_number(out, 0);
        for (uint32_t depth = shared; depth < stack.depth; depth++)
            put_number(out, line_at(page, stack, depth));
        outstream_commit(out);
    }
    buffer_put_text(&out->buffer, NUMBERS_END);
}

// The first point of these kinds from `index` on, or NULL.
static const struct point *next_point(const struct page *page, kind_set kinds, size_t *index) {
    while (*index < page->point_count) {
        const struct point *point = &page->points[(*index)++];
        if (kinds & KIND_BIT(point->kind)) return point;
    }
    return NULL;
}

struct series_sums page_put_series(const struct page *page, kind_set kinds, const char *id,
                                   struct outstream *out) {
    enum kind kind = first_kind(kinds);
    const struct profile *profile = page->view.profile;
    bool is_counted = profile_unit(profile, kinds) == UNIT_SAMPLES;
    uint64_t usual_weight = is_counted ? 1 : profile->facts[0].totals[kind].interval;
    size_t series_count = 0, point_count = 0, index = 0;
    struct series_sums sums = {0};
    for (const struct point *last = NULL, *point; (point = next_point(page, kinds, &index)); last = point) {
        series_count += !last || compare_series(last, point);
        point_count++;
        sums.types |= page->stacks[point->stack].types;
    }
    buffer_printf(&out->buffer, NUMBERS_BEGIN("profile-%s"), id);
    put_number(out, series_count);
    put_number(out, point_count);
    put_number(out, usual_weight);

    index = 0;
    for (const struct point *last = NULL, *point = next_point(page, kinds, &index), *next; point;
         last = point, point = next) {
        next = next_point(page, kinds, &index);
        bool begins = !last || compare_series(last, point), goes_on = next && !compare_series(point, next);
        uint64_t weight = is_counted ? point->count : point->weight;
        bool is_unusual = point->count != 1 || weight != usual_weight || point->scale;
        if (begins) {
            put_number(out, point->stack - (last ? last->stack : 0));
            put_number(out, ((uint64_t)point->tag_set + 1) * profile->side_count - 1 - point->side);
        }
        put_number(out, (uint64_t)(point->tick - (begins ? 0 : last->tick)) << 2 | is_unusual << 1 | goes_on);
        if (point->scale) {
            put_number(out, SPREAD_MARK);
            put_number(out, point->scale);
        }
        if (is_unusual) {
            bool is_multiple = point->count && weight == point->count * usual_weight;
            put_number(out, point->count << 1 | is_multiple);
            if (!is_multiple) put_number(out, weight);
        }
        sums.total.count[point->side] += point->count;
        sums.total.weight[point->side] += weight;
        sums.busy.count[point->side] += point->is_idle ? 0 : point->count;
        sums.busy.weight[point->side] += point->is_idle ? 0 : weight;
        sums.has_idle |= point->is_idle;
        outstream_commit(out);
    }
    buffer_put_text(&out->buffer, NUMBERS_END);
    return sums;
}

// Empty if the samples have no value in this dimension.
static const char *value_of(struct page *page, const struct group *group, const struct row_key *tags) {
    const struct profile *profile = page->view.profile;
    const struct profile_thread *thread = profile_thread(profile, tags->thread);
    const struct profile_context *context = profile_context(profile, tags->context);
    switch (group->facet) {
    case FACET_CATEGORY: return category_name(profile->rules, tags->category);
    case FACET_POOL: return profile_string(profile, thread->pool);
    case FACET_STATE: return STATE_NAMES[tags->state];
    case FACET_REASON: return REASON_NAMES[tags->reason];
    case FACET_PEER: return profile_string(profile, tags->peer);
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

static void put_empty_run(struct outstream *out, uint32_t *length) {
    if (!*length) return;
    put_number(out, 0);
    put_number(out, *length);
    *length = 0;
}

void page_put_dimension(struct page *page, const struct group *group, unsigned index,
                        struct intern_table *values, struct outstream *out) {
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
        outstream_commit(out);
    }
    put_empty_run(out, &empty_run);
    buffer_put_text(&out->buffer, NUMBERS_END);
}
