// What the files html*.c share while a page is written.
#pragma once

#include "base/compare.h"
#include "base/json.h"
#include "base/outstream.h"
#include "base/parallel.h"
#include "profile/findings/findings.h"
#include "profile/view/view.h"

// The samples of one row of the profile.
struct point {
    uint32_t stack;   // its index in `page.stacks`
    uint32_t tag_set; // its number in `page.tag_sets`
    uint32_t tick;
    uint8_t side, kind;
    uint8_t scale; // the weight lies evenly over 2^scale ticks
    bool is_idle;
    uint64_t count, weight;
};

static inline int compare_series(const struct point *a, const struct point *b) {
    if (a->stack != b->stack) return COMPARE(a->stack, b->stack);
    if (a->tag_set != b->tag_set) return COMPARE(a->tag_set, b->tag_set);
    return COMPARE(a->side, b->side);
}

struct shown_stack {
    struct stack frames; // without those that --skip leaves out
    uint32_t number;     // the profile's
    uint32_t shared;     // the length of the prefix that it shares with the previous stack
    unsigned types;      // a bit for each type of frame
};

enum { TYPE_BITS = 4, TYPE_MASK = (1 << TYPE_BITS) - 1 };

struct profile_id {
    char text[128];
};

// What the page calls the profile of these kinds.
struct profile_id page_profile_id(const struct profile *profile, kind_set kinds);

// The rows that pass the filters, as the page's tables.
struct page {
    struct view view;
    struct buffer names;        // uint32_t: the view's names that are in use, in alphabetical order
    struct shown_stack *stacks; // those that are in use, in the order of their names
    size_t stack_count, point_count;
    uint32_t *frame_codes; // by the profile's frame: its index in `names` and its type
    bool *is_frame_used;
    struct intern_table tag_sets; // struct row_key, with only what a dimension can be made of
    struct point *points;         // by stack, tag set, side and tick
    int64_t first_bucket;         // of tick 0
    uint64_t tick_count;          // 0 if there is no timeline
};

static inline uint32_t name_at(const struct page *page, struct stack stack, uint32_t depth) {
    return page->frame_codes[stack.frames[depth]] >> TYPE_BITS;
}

// The time of tick 0.
static inline int64_t page_start(const struct page *page) {
    return page->view.profile->time_origin + page->first_bucket * page->view.profile->bucket_width;
}

// If memory runs out, `view.failed` is set, and the page may only be closed.
void page_open(struct page *page, const struct profile *profile, const struct view_options *options);

// Returns 0 or -ENOMEM.
int page_close(struct page *page);

// Five bits a character, low bits first. The characters run from '?' to '~', so none is markup.
static inline void put_number(struct outstream *out, uint64_t number) {
    enum { MAX_CHARACTERS = 13 };
    uint8_t *next = buffer_reserve(&out->buffer, MAX_CHARACTERS);
    if (!next) return;
    for (; number >= 32; number >>= 5) *next++ = '?' + 32 + (number & 31);
    *next++ = '?' + number;
    out->buffer.size = next - out->buffer.data;
}

#define NUMBERS_BEGIN(id) "<script type=\"text/plain\" id=\"" id "\">"
#define NUMBERS_END "</script>\n"

// As json_string, but it cannot end the element that it is in.
void page_put_text(struct json *json, const char *key, const char *text);

// Each of these appends an element of numbers, as docs/architecture.md describes them.

void page_put_stacks(const struct page *page, struct outstream *out);

// Writes nothing if no frame has a line.
void page_put_lines(const struct page *page, struct outstream *out);

struct series_sums {
    struct amounts total, busy; // the second is without idle time
    bool has_idle;
    unsigned types; // a bit for each type of frame
};

// The kinds make one profile, whose element has `id` in its name.
struct series_sums page_put_series(const struct page *page, kind_set kinds, const char *id,
                                   struct outstream *out);

// Numbers the dimension's values in `values`, where 0 is the empty one.
void page_put_dimension(struct page *page, const struct group *group, unsigned index,
                        struct intern_table *values, struct outstream *out);

// The findings, which another thread may work out while the tables are written.
struct page_findings {
    const struct profile *profile;
    const struct view_options *options;
    struct task *task;
    struct findings findings;
    int status;
};

void page_begin_findings(struct page_findings *made, const struct profile *profile,
                         const struct view_options *options);
void page_end_findings(struct page_findings *made);

// Each of these appends its member of the JSON object, and a comma.

void page_put_tracks(const struct page *page, struct buffer *out);
void page_put_findings(struct page *page, struct page_findings *made, struct buffer *out);

// The kept requests are an element of numbers, which goes to `numbers`.
void page_put_requests(struct page *page, struct buffer *out, struct outstream *numbers);
