// A profile as an output shows it: some of its kinds, filtered by frame, with names and root frames.
#pragma once

#include "profile/model/names.h"
#include "profile/view/view_options.h"

// The counts or weights of one line of a view.
struct amounts {
    uint64_t count[2], weight[2]; // by side
};

static inline struct amounts amounts_of(const struct row *row) {
    struct amounts amounts = {{0, 0}, {0, 0}};
    amounts.count[row->key.side] = row->count;
    amounts.weight[row->key.side] = row->weight;
    return amounts;
}

void amounts_add(struct amounts *sum, const struct amounts *more);

// Names are numbered, and so are paths: lists of names from the root, or from the leaf if reversed.
struct view {
    const struct profile *profile;
    const struct view_options *options;
    enum unit unit; // of view_value
    bool failed;    // memory ran out

    struct intern_table names;
    struct intern_table paths; // filled by view_merge, like the next two
    struct buffer amounts;     // struct amounts, by path
    struct amounts all;

    uint32_t *frame_names; // by frame: name + 1, or 0 until it is asked for
    uint8_t *frame_verdicts;
    size_t frame_capacity;
    struct buffer text, path;
};

// The profile must not change while the view is open. If memory runs out, later calls do no harm.
void view_open(struct view *view, const struct profile *profile, const struct view_options *options);

// For a view of a profile that is still being loaded: call this whenever its tables may have grown.
void view_follow_profile(struct view *view);

// Returns 0 or -ENOMEM.
int view_close(struct view *view);

// Whether the row's stack and root frames pass `include` and `exclude`. Its kind is not looked at.
bool view_passes(struct view *view, const struct row *row);

// Whether the row is of a kind that is shown, and passes the patterns.
static inline bool view_shows(struct view *view, const struct row *row) {
    return view->options->kinds & KIND_BIT(row->key.kind) && view_passes(view, row);
}

static inline bool is_idle_time(const struct row_key *key) {
    const kind_set kinds = KIND_BIT(KIND_WALL) | KIND_BIT(KIND_PARK) | KIND_BIT(KIND_WAIT);
    return key->reason == REASON_IDLE && kinds & KIND_BIT(key->kind);
}

// Reports leave such rows out.
static inline bool view_takes_as_idle(const struct view *view, const struct row *row) {
    return is_idle_time(&row->key) && !view->options->idle;
}

uint32_t view_add_name(struct view *view, const char *text);
uint32_t view_frame_name(struct view *view, uint32_t frame);

// The root frame that the row has in a group: "[gc]", "[main tid=17]", "[endpoint=/cart]", "[no span]".
uint32_t view_group_name(struct view *view, const struct group *group, const struct row *row);

static inline const struct interned *view_name(const struct view *view, uint32_t name) {
    return &view->names.items[name];
}

// Adds the row's path if it is new. INTERN_NONE when memory runs out.
uint32_t view_path_of(struct view *view, const struct row *row);

// Sums the rows that are shown by their paths.
void view_merge(struct view *view);

static inline struct stack view_path(const struct view *view, uint32_t path) {
    const struct interned *item = &view->paths.items[path];
    struct stack names = {(const uint32_t *)item->bytes, item->size / (uint32_t)sizeof(uint32_t)};
    return names;
}

static inline const struct amounts *view_amounts(const struct view *view, uint32_t path) {
    return (const struct amounts *)view->amounts.data + path;
}

// The unit of view_value.
enum unit view_unit(const struct profile *profile, const struct view_options *options);

// The weight or the count, as the options say; per second if they say that, and else for one run.
uint64_t view_value(const struct view *view, const struct amounts *amounts, unsigned side);

// Appends what a diff comes to, for values in the view's unit: "1.52 s less CPU (-38%)".
void put_difference(struct buffer *out, const struct profile *profile, const struct view_options *options,
                    uint64_t before, uint64_t after);

// Appends ", but with unlike recorders: ..." if the sides of a diff were not measured alike.
void put_caveat(struct buffer *out, const struct view *view);

// A context's label, or 0.
uint32_t context_label(const struct profile *profile, const struct profile_context *context, const char *key);
