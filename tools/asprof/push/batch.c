#include "batch.h"

#include "base/compare.h"
#include "input/input.h"
#include "jfr/reader/record.h"
#include "messages.h"
#include "profile/formats/otlp.h"
#include "profile/load/load.h"

#include <errno.h>
#include <stdlib.h>

#define DETAILS                                                                                              \
    (KEEP_THREADS | KEEP_POOLS | KEEP_STATES | KEEP_CATEGORIES | KEEP_LABELS | KEEP_SPANS | KEEP_TRACE_IDS | \
     KEEP_LINES | KEEP_LIBRARIES | KEEP_USER_EVENTS)

struct loading {
    struct batch *batch;
    struct loader *loader;
    const struct jfr_chunk *chunk;
};

static void take_process_label(void *data, const struct jfr_type *type, const uint8_t *start UNUSED,
                               struct jfr_cursor fields) {
    struct loading *loading = data;
    struct jfr_record event;
    if (!jfr_decode(loading->chunk, type, &fields, &event)) return;
    struct buffer key = {0}, value = {0}, *labels = &loading->batch->labelling.process;
    jfr_text(&event, jfr_field_named(type, "key"), &key);
    jfr_text(&event, jfr_field_named(type, "value"), &value);
    if (key.size) pairs_add(labels, buffer_text(&key), buffer_text(&value));
    labels->failed |= key.failed || value.failed;
    buffer_free(&key);
    buffer_free(&value);
}

// The loader merges them with each sample's own.
static bool read_process_labels(struct loading *loading, const struct jfr_chunk *chunk) {
    const struct jfr_type *type =
        chunk->contents ? jfr_type_named(&chunk->metadata, "contrail.ProcessLabel") : NULL;
    if (!type) return true;
    bool *wanted = calloc(chunk->content_count, sizeof *wanted);
    if (!wanted) return false;
    wanted[type->index] = true;
    loading->chunk = chunk;
    jfr_chunk_visit(chunk, wanted, take_process_label, loading);
    free(wanted);
    return true;
}

static void begin_input(void *data, const char *name) {
    loader_begin_input(((struct loading *)data)->loader, name);
}

static int take_chunk(void *data, const struct jfr_chunk *chunk, struct error *error) {
    struct loading *loading = data;
    bool is_whole = !loader_add_chunk(loading->loader, chunk) && read_process_labels(loading, chunk);
    return is_whole ? 0 : fail(error, ENOMEM, "out of memory");
}

static void warn(void *data UNUSED, const char *message) {
    say(PACKET_WARNING, "%s", message);
}

// Each is counted under a root frame that names its type.
static void count_user_events(struct profile *profile) {
    size_t count;
    const struct user_event *events = profile_user_events(profile, &count);
    struct buffer frames = {0};
    for (const struct user_event *event = events; event < events + count; event++) {
        uint32_t root = profile_add_frame(profile, (struct frame){.name = event->type, .type = FRAME_NATIVE});
        struct stack stack = profile_stack(profile, event->stack);
        frames.size = 0;
        buffer_put(&frames, &root, sizeof root);
        buffer_put(&frames, stack.frames, stack.depth * sizeof *stack.frames);
        struct row_key key = {.stack = profile_intern_buffer(profile, &profile->stacks, &frames),
                              .thread = event->thread,
                              .context = event->context,
                              .kind = KIND_USER_EVENTS};
        profile_add(profile, &(struct samples){.key = key, .time = event->time, .count = 1, .weight = 1});
    }
    buffer_free(&frames);
    profile_forget_user_events(profile);
}

// Rows with the same stack stay together, so that requests share few frames.
static int by_kind_and_stack(const void *left, const void *right) {
    const struct row_key *a = &((const struct row *)left)->key, *b = &((const struct row *)right)->key;
    if (a->kind != b->kind) return COMPARE(a->kind, b->kind);
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : memcmp(a, b, sizeof *a);
}

static void label_rows(struct batch *batch) {
    struct profile *profile = &batch->profile;
    struct intern_table seen = {0};
    struct buffer contexts = {0};
    labelling_begin(&batch->labelling);
    for (struct row *row = profile->rows; row < profile->rows + profile->row_count; row++) {
        struct row_key key = row->key;
        key.stack = 0;
        bool is_new;
        uint32_t number = intern(&seen, &key, sizeof key, &is_new);
        if (number != INTERN_NONE && is_new)
            buffer_put(&contexts, &(uint32_t){labelling_context_of(&batch->labelling, &key)},
                       sizeof(uint32_t));
        profile->out_of_memory |= number == INTERN_NONE || contexts.failed;
        if (profile->out_of_memory || !contexts.data) break;
        row->key.context = ((const uint32_t *)contexts.data)[number];
    }
    intern_free(&seen);
    buffer_free(&contexts);
}

// Pyroscope knows CPU time only as samples times a period. If no period fits them all, a sample is a
// nanosecond.
static void make_cpu_countable(struct profile *profile) {
    struct totals *cpu = &profile->facts[0].totals[KIND_CPU];
    bool fits = true;
    for (const struct row *row = profile->rows; row < profile->rows + profile->row_count; row++)
        fits &= row->key.kind != KIND_CPU || row->weight == row->count * cpu->interval;
    if (fits || cpu->unit != UNIT_NANOS) return;
    cpu->interval = 1;
    for (struct row *row = profile->rows; row < profile->rows + profile->row_count; row++)
        if (row->key.kind == KIND_CPU) row->count = row->weight;
}

int batch_load(struct batch *batch, const struct settings *settings, int fd, const char *name,
               struct error *error) {
    static const struct load_options everything = {.kinds = ALL_KINDS};
    struct profile *profile = &batch->profile;
    batch->labelling = (struct labelling){.settings = settings, .profile = profile};
    struct loading loading = {.batch = batch};
    if (profile_init(profile, DETAILS, NULL)) loading.loader = loader_create(profile, 0, &everything);
    if (!loading.loader) return fail(error, ENOMEM, "out of memory");
    struct input_handler handler = {
        .data = &loading, .begin = begin_input, .chunk = take_chunk, .warn = warn};
    int result = input_read(fd, name, &handler, error);
    if (!result) loader_finish(loading.loader);
    loader_free(loading.loader);
    if (result) return result;

    count_user_events(profile);
    if (profile->row_count)
        qsort(profile->rows, profile->row_count, sizeof *profile->rows, by_kind_and_stack);
    label_rows(batch);
    if (settings->backend == BACKEND_PYROSCOPE) make_cpu_countable(profile);
    return labelling_is_whole(&batch->labelling) ? 0 : fail(error, ENOMEM, "out of memory");
}

int batch_encode(const struct batch *batch, size_t first_row, size_t row_count, struct buffer *request) {
    struct profile part = batch->profile;
    part.rows += first_row;
    part.row_count = row_count;
    struct view_options view = {.total = true, .naming.norm = true};
    for (size_t i = 0; i < row_count; i++) view.kinds |= KIND_BIT(part.rows[i].key.kind);

    struct kind_info kinds[KIND_COUNT];
    memcpy(kinds, KINDS, sizeof kinds);
    kinds[KIND_USER_EVENTS].count_type = "user_events";
    // An upload has only the objects that have newly outlived a collection, which is not what is in use.
    if (batch->labelling.settings->spool) kinds[KIND_LIVE].weight_type = "survived_space";
    struct otlp_request shape = {.kinds = kinds};
    struct buffer resource = {0};
    for (struct pair label = {0}; pairs_next(&batch->labelling.resource, &label); shape.resource_count++)
        buffer_put(&resource, &(struct otlp_attribute){label.key, label.value},
                   sizeof(struct otlp_attribute));
    shape.resource = (const struct otlp_attribute *)resource.data;

    if (batch->labelling.settings->backend == BACKEND_PYROSCOPE) {
        shape.counted_kinds = KIND_BIT(KIND_CPU);
        // Each part gets a time of its own, lest one be taken for a replica of another.
        struct facts *facts = &part.facts[0];
        facts->start += (facts->end - facts->start) / (int64_t)batch->profile.row_count * (int64_t)first_row;
    }
    request->size = 0;
    struct outstream out = {.buffer = *request};
    int result = resource.failed ? -ENOMEM : write_otlp_request(&part, &view, &shape, &out);
    *request = out.buffer;
    buffer_free(&resource);
    return request->failed ? -ENOMEM : result;
}

void batch_free(struct batch *batch) {
    labelling_free(&batch->labelling);
    profile_free(&batch->profile);
}
