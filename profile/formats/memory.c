// The report on memory: what grows, the account of what is resident, and what is mapped.
#include "profile/formats/formats.h"

#include "base/compare.h"
#include "profile/classify/own_code.h"
#include "profile/formats/memory_heap.h"
#include "profile/formats/summary_json.h"
#include "profile/formats/summary_parts.h"
#include "profile/model/facts.h"
#include "profile/model/growth.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_LEAKS = 8,
    MAX_MAPPED_SITES = 5,
    LEAF_FRAMES = 3,
    FRAMES_FROM_THE_USERS = 3,
    MIN_MAPPED = 1 << 20
};

struct memory_report {
    struct view view;
    struct own_code own;
    const struct profile_facts *facts;
    struct buffer *out;
    struct buffer leaks, sites;                // those that pass the patterns, the largest first
    const struct memory_reading *first, *last; // NULL without an account
    int order[MEMORY_SHARES];                  // of the parts, the largest first
};

static int by_rate(const void *left, const void *right) {
    const struct leak *a = left, *b = right;
    return a->per_second != b->per_second ? COMPARE(b->per_second, a->per_second)
                                          : COMPARE(a->stack, b->stack);
}

static int by_mapped(const void *left, const void *right) {
    const struct mapped_site *a = left, *b = right;
    return a->mapped != b->mapped ? COMPARE(b->mapped, a->mapped) : COMPARE(a->stack, b->stack);
}

static int by_size(const void *left, const void *right, void *parts) {
    int a = *(const int *)left, b = *(const int *)right;
    const int64_t *sizes = parts;
    return sizes[a] != sizes[b] ? COMPARE(sizes[b], sizes[a]) : COMPARE(a, b);
}

static bool passes(struct memory_report *report, uint32_t stack) {
    return view_passes(&report->view, &(struct row){.key.stack = stack});
}

static void prepare(struct memory_report *report) {
    const struct memory_facts *memory = &report->facts->memory;
    size_t count;
    const struct leak *leaks = leaks_in(&memory->leaks, &count);
    for (size_t i = 0; i < count; i++)
        if (passes(report, leaks[i].stack)) buffer_put(&report->leaks, &leaks[i], sizeof *leaks);
    if (report->leaks.size)
        qsort(report->leaks.data, report->leaks.size / sizeof *leaks, sizeof *leaks, by_rate);
    const struct mapped_site *sites = mapped_sites_in(&memory->mapped_sites, &count);
    for (size_t i = 0; i < count; i++)
        if (passes(report, sites[i].stack)) buffer_put(&report->sites, &sites[i], sizeof *sites);
    if (report->sites.size)
        qsort(report->sites.data, report->sites.size / sizeof *sites, sizeof *sites, by_mapped);
    report->view.failed |= report->leaks.failed || report->sites.failed;
    const struct memory_reading *readings = memory_readings(memory, &count);
    if (!count) return;
    report->first = readings;
    report->last = readings + count - 1;
    for (int part = 0; part < MEMORY_SHARES; part++) report->order[part] = part;
    qsort_r(report->order, MEMORY_SHARES, sizeof *report->order, by_size, (void *)report->last->parts);
}

static bool has_events(const struct memory_report *report, const char *type) {
    return profile_facts_event_count(report->view.profile, 0, type);
}

// Each line is a note on what the report cannot say.
static void put_limits(const struct memory_report *report, struct buffer *out) {
    size_t count;
    memory_readings(&report->facts->memory, &count);
    heap_put_notes(report->view.profile, out);
    if (!count)
        buffer_put_text(out, "There is no account of resident memory. Record with the option memory\n");
    if (count && count < MIN_GROWTH_LEVELS)
        buffer_printf(out, "It takes %d readings to tell whether a part keeps growing. Record for longer\n",
                      MIN_GROWTH_LEVELS);
    if (has_events(report, "profiler.Malloc") && !has_events(report, "profiler.Free"))
        buffer_put_text(
            out, "There are no frees, so every block counts as held. If nofree was set, record without it\n");
}

static void put_name(struct memory_report *report, uint32_t frame) {
    const struct interned *name = view_name(&report->view, view_frame_name(&report->view, frame));
    put_on_one_line(report->out, name->bytes, name->size);
}

// The leaf's end of the stack, and the user's code.
static void put_stack(struct memory_report *report, uint32_t number) {
    struct stack stack = profile_stack(report->view.profile, number);
    uint32_t own = stack.depth ? own_code_position(&report->own, stack) : 0;
    bool is_long = own + LEAF_FRAMES + 3 < stack.depth;
    for (uint32_t i = stack.depth; i-- && i + FRAMES_FROM_THE_USERS > own;) {
        bool is_skipped = is_long && i + LEAF_FRAMES < stack.depth && i > own + 1;
        if (is_skipped && i == own + 2) buffer_put_text(report->out, "      ...\n");
        if (is_skipped) continue;
        buffer_put_text(report->out, "      at ");
        put_name(report, stack.frames[i]);
        buffer_put_byte(report->out, '\n');
    }
}

static void put_place(struct memory_report *report, uint32_t stack) {
    if (!stack) return;
    buffer_put_text(report->out, ", from ");
    put_name(report, own_code_frame(&report->own, stack));
}

static void put_advice(struct memory_report *report, enum memory_part part) {
    if (part == MEMORY_STACKS && report->last->threads > report->first->threads)
        buffer_printf(report->out,
                      "      The threads went from %" PRId64 " to %" PRId64
                      ". jfrconv --wall --group-by pool shows whose they are\n",
                      report->first->threads, report->last->threads);
    else if (part == MEMORY_SLACK)
        buffer_put_text(report->out, "      The program has freed this, and the allocator keeps it. Try "
                                     "MALLOC_ARENA_MAX=2, or jemalloc\n");
    else if (part != MEMORY_STACKS && !has_events(report, "profiler.Malloc") &&
             !has_events(report, "contrail.Mapping"))
        buffer_put_text(report->out, "      Record with nativemem too, to see the stacks\n");
}

static void put_step(struct buffer *out, const char *words, const char *step) {
    buffer_printf(out, "      %s ", words);
    put_on_one_line(out, step, strcspn(step, "\n"));
    buffer_put_byte(out, '\n');
}

// A framework's steps from the root to the user's field are the same for every leak, so only the tree has
// them.
static void put_path(struct memory_report *report, const char *path) {
    const char *holder = own_code_step(&report->own, path);
    for (const char *step = holder, *end; (end = strchr(step, '\n')); step = end + 1)
        put_step(report->out, step == holder ? "held by" : "through", step);
    if (holder != path) put_step(report->out, "with the root", path);
}

// What the objects are, where they are made, and what holds them.
static void put_site(struct memory_report *report, const struct leak *leak) {
    const struct profile *profile = report->view.profile;
    struct buffer *out = report->out;
    const char *name = profile_string(profile, leak->class_name);
    if (!strcmp(name, MEMORY_PARTS[leak->part].name)) name = MEMORY_PARTS[leak->part].words;
    put_on_one_line(out, name, strlen(name));
    put_place(report, leak->stack);
    buffer_put_byte(out, '\n');
    heap_put_ages(leak, &report->facts->memory.heap, out);
    put_stack(report, leak->stack);
    put_path(report, profile_string(profile, leak->path));
}

static void put_leak(struct memory_report *report, const struct leak *leak) {
    struct buffer *out = report->out;
    bool is_whole_part = !leak->stack && !leak->samples;
    buffer_put_text(out, "\n  ");
    unit_put_amount(out, UNIT_BYTES, leak->per_second);
    buffer_put_text(out, is_whole_part ? " a second, now " : " a second, and ");
    unit_put_amount(out, UNIT_BYTES, leak->bytes);
    buffer_put_text(out, is_whole_part ? ": " : " while profiled: ");
    put_site(report, leak);
    if (is_whole_part && report->last) put_advice(report, leak->part);
}

static void put_oldest(struct memory_report *report, const struct leak *site) {
    if (!site->samples || !passes(report, site->stack)) return;
    buffer_put_text(report->out, "\n  Most of the old samples are ");
    put_site(report, site);
}

static void put_leaks(struct memory_report *report) {
    size_t count;
    const struct leak *leaks = leaks_in(&report->leaks, &count);
    if (!count && report->facts->memory.heap.unplaced_rate) {
        buffer_put_text(report->out, "\nThe Java heap grew by ");
        unit_put_amount(report->out, UNIT_BYTES, report->facts->memory.heap.unplaced_rate);
        buffer_put_text(report->out, " a second, but the JDK's samples show no site that keeps growing. "
                                     "Contrail's live gives rates\n");
        put_oldest(report, &report->facts->memory.heap.oldest);
        return;
    }
    buffer_put_text(report->out, count ? "\nWhat keeps growing"
                                 : report->facts->memory.heap.has_survivors
                                     ? "\nNo steady growth was found"
                                     : "\nNo steady growth was found outside the Java heap");
    if (count > MAX_LEAKS) buffer_printf(report->out, " (%d of %zu)", MAX_LEAKS, count);
    buffer_put_byte(report->out, '\n');
    for (size_t i = 0; i < MIN(count, MAX_LEAKS); i++) put_leak(report, &leaks[i]);
}

static void put_column(struct memory_report *report, int64_t bytes, const char *plus, int width) {
    struct buffer *text = &report->view.text;
    text->size = 0;
    if (bytes || !*plus) {
        buffer_put_text(text, bytes < 0 ? "-" : plus);
        unit_put_amount(text, UNIT_BYTES, llabs(bytes));
    }
    buffer_printf(report->out, "%*s", width, buffer_text(text));
}

static void put_account(struct memory_report *report) {
    const struct memory_reading *last = report->last;
    buffer_printf(report->out, "\n%14s%9s%13s\n", "Resident", "Share", "Change");
    for (size_t i = 0; i < MEMORY_SHARES; i++) {
        int part = report->order[i];
        int64_t bytes = last->parts[part], change = bytes - report->first->parts[part];
        if (!bytes && !change) continue;
        put_column(report, bytes, "", 14);
        struct buffer *text = &report->view.text;
        text->size = 0;
        buffer_put_text(text, bytes < 0 ? "-" : "");
        put_percent(text, llabs(bytes), MAX(last->resident, 1), 1);
        buffer_printf(report->out, "%8s%%", buffer_text(text));
        put_column(report, change, "+", 13);
        buffer_printf(report->out, "  %s\n", MEMORY_PARTS[part].words);
    }
}

static void put_mapped_sites(struct memory_report *report) {
    size_t count;
    const struct mapped_site *sites = mapped_sites_in(&report->sites, &count);
    for (size_t i = 0; i < MIN(count, MAX_MAPPED_SITES) && sites[i].mapped >= MIN_MAPPED; i++) {
        if (!i) buffer_printf(report->out, "\n%14s%13s\n", "Reserved", "Resident");
        put_column(report, sites[i].mapped, "", 14);
        put_column(report, sites[i].resident, "", 13);
        buffer_put_text(report->out, "  still mapped");
        put_place(report, sites[i].stack);
        buffer_put_byte(report->out, '\n');
    }
}

static void put_text(struct memory_report *report) {
    struct buffer notes = {0};
    summary_put_facts(report->view.profile, 0, report->out);
    put_limits(report, &notes);
    for (const char *line = buffer_text(&notes), *end; (end = strchr(line, '\n')); line = end + 1)
        buffer_printf(report->out, "Note       %.*s\n", (int)(end - line), line);
    report->view.failed |= notes.failed;
    buffer_free(&notes);
    put_leaks(report);
    heap_put_holders(&report->view, report->out);
    if (report->last) put_account(report);
    put_mapped_sites(report);
}

static void put_json_stack(struct memory_report *report, struct json *json, uint32_t number) {
    struct stack stack = profile_stack(report->view.profile, number);
    json_begin_array(json, "stack");
    while (stack.depth--)
        json_string(
            json, NULL,
            view_name(&report->view, view_frame_name(&report->view, stack.frames[stack.depth]))->bytes);
    json_end_array(json);
}

static void put_json_lines(struct json *json, const char *key, const char *lines) {
    json_begin_array(json, key);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        json_sized_string(json, NULL, lines, end - lines);
    json_end_array(json);
}

static void put_json_leaks(struct memory_report *report, struct json *json) {
    size_t count;
    const struct leak *leaks = leaks_in(&report->leaks, &count);
    json_begin_array(json, "leaks");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "class", profile_string(report->view.profile, leaks[i].class_name));
        json_string(json, "part", MEMORY_PARTS[leaks[i].part].name);
        json_int(json, "bytes", leaks[i].bytes);
        json_int(json, "bytes_per_second", leaks[i].per_second);
        put_json_stack(report, json, leaks[i].stack);
        put_json_lines(json, "path", profile_string(report->view.profile, leaks[i].path));
        if (leaks[i].samples) {
            json_int(json, "samples", leaks[i].samples);
            json_int(json, "median_age_ns", leaks[i].median_age);
            json_int(json, "oldest_age_ns", leaks[i].oldest_age);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_json_resident(const struct memory_report *report, struct json *json) {
    json_begin_array(json, "resident");
    for (size_t i = 0; report->last && i < MEMORY_SHARES; i++) {
        int part = report->order[i];
        json_begin_object(json, NULL);
        json_string(json, "part", MEMORY_PARTS[part].name);
        json_int(json, "bytes", report->last->parts[part]);
        json_int(json, "change_bytes", report->last->parts[part] - report->first->parts[part]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_json(struct memory_report *report) {
    struct json json = {.out = report->out};
    json_begin_object(&json, NULL);
    put_json_facts(report->view.profile, report->out);
    json = json_after(report->out);
    put_json_leaks(report, &json);
    put_json_resident(report, &json);
    heap_put_json(&report->view, &json);
    size_t count;
    const struct mapped_site *sites = mapped_sites_in(&report->sites, &count);
    json_begin_array(&json, "mappings");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(&json, NULL);
        json_int(&json, "reserved_bytes", sites[i].mapped);
        json_int(&json, "resident_bytes", sites[i].resident);
        put_json_stack(report, &json, sites[i].stack);
        json_end_object(&json);
    }
    json_end_array(&json);
    struct buffer notes = {0};
    put_limits(report, &notes);
    put_json_lines(&json, "notes", buffer_text(&notes));
    report->view.failed |= notes.failed;
    buffer_free(&notes);
    json_end_object(&json);
    buffer_put_byte(report->out, '\n');
}

int write_memory(const struct profile *profile, const struct view_options *options, struct outstream *out) {
    struct view_options shown = *options;
    shown.naming.dot = true;
    shown.naming.suffixes = SUFFIX_NONE;
    struct memory_report report = {.facts = &profile->facts[0], .out = &out->buffer};
    view_open(&report.view, profile, &shown);
    own_code_open(&report.own, profile, options->mine);
    prepare(&report);
    if (options->json)
        put_json(&report);
    else
        put_text(&report);
    report.view.failed |= own_code_close(&report.own) != 0;
    buffer_free(&report.leaks);
    buffer_free(&report.sites);
    return view_close(&report.view);
}
