// What html.c and html_tables.c share while a page is written.
#pragma once

#include "base/output.h"
#include "profile/view.h"

// The samples of one row of the profile.
struct point {
    uint32_t stack;   // its place in `page.stacks`
    uint32_t tag_set; // its number in `page.tag_sets`
    uint32_t tick;
    uint8_t side, kind; // the row's, to spare a look at it
    const struct row *row;
};

// The rows that pass the filters, as the page's tables.
struct page {
    struct view view;
    struct buffer names;   // uint32_t: the view's names that are in use, in alphabetical order
    struct buffer stacks;  // uint32_t: the profile's stacks that are in use, in the order of their names
    uint32_t *frame_codes; // by the profile's frame: its place in `names` and its type
    struct intern_table tag_sets; // struct row_key, with only what a dimension can be made of
    struct buffer points;         // struct point, by stack, tag set, side and tick
    int64_t first_moment;         // of tick 0
    uint64_t tick_count;          // 0 if there is no timeline
};

// If memory runs out, `view.failed` is set, and the page may only be closed.
void page_open(struct page *page, const struct profile *profile, const struct view_options *options);

// Returns 0 or -ENOMEM.
int page_close(struct page *page);

// Each of these appends an element of numbers, as docs/viewer.md describes them.

void page_put_stacks(const struct page *page, struct output *out);

// The kinds make one profile, named after the first. Adds its samples to `total`, and returns a bit for
// each type of frame that it has.
unsigned page_put_series(const struct page *page, unsigned kinds, struct amounts *total, struct output *out);

// Numbers the dimension's values in `values`, where 0 is the empty one.
void page_put_dimension(struct page *page, const struct group *group, unsigned index,
                        struct intern_table *values, struct output *out);
