#include "profile/formats/memory_heap.h"

#include "base/compare.h"
#include "profile/model/facts.h"
#include "profile/model/names.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_TREE_DEPTH = 64, ONE_IN_A_SHOWN_BRANCH = 100 };

// What is left of a path below a node of the tree.
struct branch {
    const char *path;
    int64_t bytes;
    int64_t step_bytes; // of all that share its next step
};

struct tree {
    struct buffer *out;
    struct json *json; // NULL for text
    int64_t least;     // for a node to be shown
};

// Gives one with a stack, if any has one.
static const struct leak *find_heap_leak(const struct memory_facts *memory) {
    size_t count;
    const struct leak *leaks = leaks_in(&memory->leaks, &count), *found = NULL;
    while (count--)
        if (leaks[count].samples && (!found || leaks[count].stack)) found = &leaks[count];
    return found;
}

void heap_put_notes(const struct profile *profile, struct buffer *out) {
    const struct profile_facts *facts = &profile->facts[0];
    const struct heap_facts *found = &facts->memory.heap;
    if (!found->has_survivors) {
        if (facts->jvm_name)
            buffer_put_text(
                out,
                "No object of the Java heap was followed. Record with live, until collections have run\n");
        return;
    }
    if (facts->end - found->judged_until > (facts->end - facts->start) / 4) {
        buffer_put_text(out, "The collections show the Java heap only for the first ");
        unit_put_amount(out, UNIT_NANOS, MAX(found->judged_until - facts->start, 0));
        buffer_put_text(out, ". Record for longer\n");
    }
    const struct leak *leak = find_heap_leak(&facts->memory);
    if (!leak) return;
    if (found->is_from_jdk && !leak->stack)
        buffer_put_text(out, "To see where the objects are made, record with settings=profile\n");
    if (found->is_from_jdk)
        buffer_put_text(
            out, "The JDK's samples have no weights, so the bytes are rough shares of the heap's growth\n");
    if (found->is_unconfirmed && found->is_from_jdk)
        buffer_put_text(out, "Without paths, garbage in the old generation may count as growth\n");
    else if (found->is_unconfirmed)
        buffer_put_text(
            out, "The old generation was not collected lately, so its garbage may count as growth. A dump or "
                 "a stop with live=paths rules that out\n");
    if (found->last_search.is_cut_short)
        buffer_put_text(out, "The search for paths reached its limit, so some objects have none\n");
    else if (!found->holders.size && !found->searches)
        buffer_printf(out, "To see what holds the objects, record with %s\n",
                      found->is_from_jdk ? "path-to-gc-roots=true" : "live=paths");
}

void heap_put_ages(const struct leak *leak, const struct heap_facts *heap, struct buffer *out) {
    if (!leak->samples) return;
    buffer_printf(out, "      %" PRId64 " samples", leak->samples);
    // Two standard deviations of a count.
    if (!heap->is_from_jdk)
        buffer_printf(out, " (±%d%% by chance)", (int)(200 / __builtin_sqrt((double)leak->samples) + 0.5));
    buffer_put_text(out, ", half of them older than ");
    unit_put_amount(out, UNIT_NANOS, leak->median_age);
    buffer_put_text(out, ", the oldest ");
    unit_put_amount(out, UNIT_NANOS, leak->oldest_age);
    buffer_put_byte(out, '\n');
}

static size_t step_size(const struct branch *branch) {
    return strcspn(branch->path, "\n");
}

static int by_step(const void *left, const void *right) {
    const struct branch *a = left, *b = right;
    if (a->step_bytes != b->step_bytes) return COMPARE(b->step_bytes, a->step_bytes);
    int order = memcmp(a->path, b->path, MIN(step_size(a), step_size(b)));
    return order ? order : COMPARE(step_size(a), step_size(b));
}

static size_t count_alike(const struct branch *branches, size_t count) {
    size_t alike = 1;
    while (alike < count && !by_step(branches, branches + alike)) alike++;
    return alike;
}

static void sort_by_step_bytes(struct branch *branches, size_t count) {
    for (size_t i = 0; i < count; i++) branches[i].step_bytes = 0;
    qsort(branches, count, sizeof *branches, by_step);
    for (size_t first = 0, end; first < count; first = end) {
        int64_t bytes = 0;
        end = first + count_alike(branches + first, count - first);
        for (size_t i = first; i < end; i++) bytes = MIN(bytes + branches[i].bytes, INT64_C(1) << 60);
        for (size_t i = first; i < end; i++) branches[i].step_bytes = bytes;
    }
    qsort(branches, count, sizeof *branches, by_step);
}

static void put_node(const struct tree *tree, const struct branch *branch, int depth) {
    if (tree->json) {
        json_begin_object(tree->json, NULL);
        json_sized_string(tree->json, "step", branch->path, step_size(branch));
        json_int(tree->json, "bytes", branch->step_bytes);
        json_begin_array(tree->json, "holds");
        return;
    }
    struct buffer amount = {0};
    unit_put_amount(&amount, UNIT_BYTES, branch->step_bytes);
    buffer_printf(tree->out, "%14s  %*s", buffer_text(&amount), 2 * depth, "");
    buffer_free(&amount);
    put_on_one_line(tree->out, branch->path, step_size(branch));
    buffer_put_byte(tree->out, '\n');
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void put_nodes(const struct tree *tree, struct branch *branches, size_t count, int depth) {
    sort_by_step_bytes(branches, count);
    for (size_t first = 0, alike; first < count && depth < MAX_TREE_DEPTH; first += alike) {
        struct branch *group = branches + first;
        alike = count_alike(group, count - first);
        size_t size = step_size(group);
        if (!*group->path || group->step_bytes < tree->least) continue;
        put_node(tree, group, depth);
        for (size_t i = 0; i < alike; i++) group[i].path += size + (group[i].path[size] != '\0');
        put_nodes(tree, group, alike, depth + 1);
        if (!tree->json) continue;
        json_end_array(tree->json);
        json_end_object(tree->json);
    }
}

static void put_tree(struct view *view, struct tree tree) {
    const struct buffer *list = &view->profile->facts[0].memory.heap.holders;
    const struct holder *holders = (const struct holder *)list->data;
    struct buffer branches = {0};
    for (size_t i = 0; i < list->size / sizeof *holders; i++) {
        if (!view_passes(view, &(struct row){.key.stack = holders[i].stack})) continue;
        buffer_put(&branches,
                   &(struct branch){profile_string(view->profile, holders[i].path), holders[i].bytes, 0},
                   sizeof(struct branch));
        if (!tree.json) tree.least = MAX(tree.least, holders[i].bytes / ONE_IN_A_SHOWN_BRANCH);
    }
    if (branches.size && !tree.json) buffer_put_text(tree.out, "\nWhat holds the objects that grow\n");
    if (branches.size)
        put_nodes(&tree, (struct branch *)branches.data, branches.size / sizeof(struct branch), 0);
    view->failed |= branches.failed;
    buffer_free(&branches);
}

void heap_put_holders(struct view *view, struct buffer *out) {
    const struct heap_facts *found = &view->profile->facts[0].memory.heap;
    put_tree(view, (struct tree){.out = out});
    if (!found->searches) return;
    buffer_put_text(out, "\nThe search for paths paused the program for ");
    unit_put_amount(out, UNIT_NANOS, found->last_search.pause);
    buffer_put_text(out, ", and visited ");
    put_grouped(out, found->last_search.visited);
    buffer_put_text(out, " objects");
    if (found->searches > 1) {
        buffer_printf(out, ". The longest of %" PRId64 " searches took ", found->searches);
        unit_put_amount(out, UNIT_NANOS, found->longest_pause);
    }
    buffer_put_byte(out, '\n');
}

void heap_put_json(struct view *view, struct json *json) {
    const struct heap_facts *found = &view->profile->facts[0].memory.heap;
    json_begin_array(json, "holders");
    put_tree(view, (struct tree){.out = json->out, .json = json});
    json_end_array(json);
    if (!found->searches) return;
    json_begin_object(json, "search");
    json_int(json, "count", found->searches);
    json_int(json, "pause_ns", found->last_search.pause);
    json_int(json, "longest_pause_ns", found->longest_pause);
    json_int(json, "visited", found->last_search.visited);
    json_bool(json, "cut_short", found->last_search.is_cut_short);
    json_end_object(json);
}
