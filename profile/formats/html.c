// The page: profile/viewer, then the profile as tables of numbers, then one JSON object that describes them.
#include "profile/formats/formats.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/utf8.h"
#include "profile/classify/own_code.h"
#include "profile/formats/html_page.h"
#include "profile/model/facts.h"
#include "profile/model/runs.h"
#include "profile/view/blockers.h"

#include <inttypes.h>
#include <stdio.h>

extern const unsigned char viewer_page[]; // from profile/viewer/embed.cmake, with a NUL after it

enum {
    MAX_SHARED_PREFIX = '~' - ' ',
    MAX_MARK_TEXT = 200,
    MAX_THREADS_OF_DEADLOCK = 32,
};

// colours.js knows these names.
static const char *const TYPE_NAMES[PROFILE_FRAME_TYPES] = {
    [PROFILE_FRAME_INTERPRETED] = "Interpreted",
    [PROFILE_FRAME_C1] = "C1",
    [PROFILE_FRAME_C2] = "C2",
    [PROFILE_FRAME_INLINED] = "Inlined",
    [PROFILE_FRAME_COMPILED] = "Compiled",
    [PROFILE_FRAME_AOT] = "AOT",
    [PROFILE_FRAME_JAVA_NATIVE] = "Native method",
    [PROFILE_FRAME_JAVA] = "Java",
    [PROFILE_FRAME_NATIVE] = "Native",
    [PROFILE_FRAME_CPP] = "C++",
    [PROFILE_FRAME_KERNEL] = "Kernel",
    [PROFILE_FRAME_CLASS] = "Class",
    [PROFILE_FRAME_CLASS_OUTSIDE_TLAB] = "Class, outside a TLAB",
};

static void put_escaped(struct buffer *json, const char *text, size_t size) {
    json_put_escaped(json, text, size, true);
}

// Every member and item is written with a comma after it, which end_with removes from the last.
static void end_with(struct buffer *json, char bracket) {
    if (json->size && json->data[json->size - 1] == ',') json->size--;
    buffer_printf(json, "%c,", bracket);
}

static void put_item(struct buffer *json, const char *text) {
    buffer_put_byte(json, '"');
    put_escaped(json, text, strlen(text));
    buffer_put_text(json, "\",");
}

static void put_member(struct buffer *json, const char *name, const char *text) {
    buffer_printf(json, "\"%s\":", name);
    put_item(json, text);
}

static void put_flag(struct buffer *json, const char *name, bool value) {
    buffer_printf(json, "\"%s\":%s,", name, value ? "true" : "false");
}

static void put_for_address(struct buffer *json, const char *text) {
    for (; *text; text++) buffer_printf(json, "%%%02x", (uint8_t)*text);
}

// A recording with no sample still gives a page, which says so.
static enum kind opening_kind(const struct view *view) {
    kind_set loaded = profile_kinds(view->profile), wanted = view->options->kinds & loaded;
    return wanted ? first_kind(wanted) : loaded ? first_kind(loaded) : KIND_COLLAPSED;
}

// Such a page also has their sum, which is what `jfrconv --lock` gives.
static bool has_both_locks(const struct profile *profile) {
    return (profile_kinds(profile) & profile_shared_kinds(profile) & LOCK_KINDS) == LOCK_KINDS;
}

// The kinds that the first view shows.
static kind_set opening_kinds(const struct view *view) {
    kind_set first = KIND_BIT(opening_kind(view)), wanted = view->options->kinds & LOCK_KINDS;
    return first & LOCK_KINDS && wanted != first && has_both_locks(view->profile) ? LOCK_KINDS : first;
}

// It stands in the markup and in the page's address, so only a qualified name of plain letters is used as it
// is.
struct profile_id page_profile_id(const struct profile *profile, kind_set kinds) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    struct profile_id id;
    enum kind kind = first_kind(kinds);
    const char *name = (kinds & LOCK_KINDS) == LOCK_KINDS ? "locks" : profile_kind(profile, kind)->name;
    if (kind < KIND_COUNT ||
        (strchr(name, '.') && !name[strspn(name, PLAIN)] && strlen(name) < sizeof id.text))
        snprintf(id.text, sizeof id.text, "%s", name);
    else
        snprintf(id.text, sizeof id.text, "type-%u", kind - KIND_COUNT + 1);
    return id;
}

static void put_first_view(struct buffer *json, const struct view *view, bool heatmap) {
    const struct view_options *options = view->options;
    const char *shape = options->tree ? "tree" : options->reverse != options->inverted ? "icicle" : "flame";
    buffer_printf(json, "\"view\":\"profile=%s&view=%s%s%s",
                  page_profile_id(view->profile, opening_kinds(view)).text, shape,
                  options->reverse ? "&reversed" : "", heatmap ? "&heatmap" : "");
    if (options->idle) buffer_put_text(json, "&idle");
    for (size_t i = options->skip; i < options->group_count; i++) {
        buffer_printf(json, "&group=%s", FACET_NAMES[options->groups[i].facet]);
        if (options->groups[i].facet == FACET_LABEL) put_for_address(json, options->groups[i].key);
    }
    buffer_put_text(json, "&search=");
    put_for_address(json, options->highlight ? options->highlight : "");
    buffer_put_text(json, "\",");
}

// What the page needs to give each warning its share. Broken stacks are set against their own kind.
static void put_sample_counts(struct buffer *json, const struct profile *profile,
                              const struct profile_facts *facts) {
    uint64_t samples = 0;
    buffer_put_text(json, "\"broken\":[");
    for (unsigned kind = 0; kind < MAX_KINDS; kind++) {
        const struct totals *totals = &facts->totals[kind];
        if (kind != KIND_BLAME) samples += totals->count;
        if (!totals->broken) continue;
        buffer_printf(json, "[%" PRIu64 "e-%u,%" PRIu64 "e-%u,", totals->broken, profile->decimals,
                      totals->count, profile->decimals);
        put_item(json, profile_kind(profile, kind)->title);
        end_with(json, ']');
    }
    end_with(json, ']');
    buffer_printf(json, "\"samples\":%" PRIu64 "e-%u,", samples, profile->decimals);
}

// In a diff the later side comes first, so that the page finds the main figure in the same place either way.
static void put_recordings(struct buffer *json, const struct profile *profile) {
    buffer_put_text(json, "\"recordings\":[");
    for (unsigned side = profile->side_count; side--;) {
        const struct profile_facts *facts = &profile->facts[side];
        struct buffer warnings = {0};
        profile_put_losses(profile, side, &warnings);
        buffer_printf(json, "{\"start\":%" PRId64 ",\"duration\":%" PRId64 ",", facts->start / NS_PER_MS,
                      facts->duration);
        put_sample_counts(json, profile, facts);
        struct buffer name = {0};
        profile_facts_put_sources(&name, profile, side, false);
        put_member(json, "name", buffer_text(&name));
        buffer_printf(json, "\"runs\":%zu,", MAX(profile_run_count(profile, side), 1));
        put_flag(json, "isMerged", facts->source_count > 1);
        json->failed |= name.failed;
        buffer_free(&name);
        put_member(json, "program", profile_string(profile, facts->program));
        put_member(json, "jvmName", profile_string(profile, facts->jvm_name));
        put_member(json, "jvmVersion", profile_string(profile, facts->jvm_version));
        put_member(json, "conditions", profile_string(profile, facts->conditions));
        put_member(json, "javaOnly", facts->java_only ? JAVA_ONLY_NOTE : "");
        put_member(json, "warnings", buffer_text(&warnings));
        warnings.size = 0;
        profile_facts_put_general_notes(&warnings, profile, side);
        put_member(json, "notes", buffer_text(&warnings));
        put_member(json, "allocationNote", profile_facts_allocation_note(profile, side));
        warnings.size = 0;
        put_overhead_share(&warnings, facts->overhead.agent_ns, facts->overhead.process_ns);
        put_member(json, "overhead", buffer_text(&warnings));
        json->failed |= warnings.failed;
        buffer_free(&warnings);
        end_with(json, '}');
    }
    end_with(json, ']');
}

static void put_amounts(struct buffer *json, const struct profile *profile, const char *key,
                        const struct amounts *amounts) {
    char exponent[16] = "";
    if (profile->decimals) snprintf(exponent, sizeof exponent, "e-%u", profile->decimals);
    buffer_printf(json, "\"%s\":[", key);
    for (unsigned side = profile->side_count; side--;)
        buffer_printf(json, "%" PRIu64 "%s,%" PRIu64 "%s,", amounts->weight[side], exponent,
                      amounts->count[side], exponent);
    end_with(json, ']');
}

static void put_profile(struct buffer *json, const struct page *page, kind_set kinds, struct outstream *out) {
    enum kind kind = first_kind(kinds);
    const struct profile *profile = page->view.profile;
    const char *event = kind == KIND_EVENT ? profile_string(profile, profile->facts[0].event) : "";
    const char *title = (kinds & LOCK_KINDS) == LOCK_KINDS             ? "Locks"
                        : kind == KIND_LOCK && has_both_locks(profile) ? "Monitors"
                                                                       : profile_kind(profile, kind)->title;
    enum unit unit = profile_unit(profile, kinds);
    struct series_sums sums = page_put_series(page, kinds, page_profile_id(profile, kinds).text, out);

    buffer_printf(json, "{\"types\":%u,", sums.types);
    put_member(json, "id", page_profile_id(profile, kinds).text);
    put_member(json, "title", *event ? event : title);
    put_member(json, "noun", profile_kind(profile, kind)->noun);
    put_member(json, "unit", unit == UNIT_NANOS ? "ns" : unit_name(unit));
    struct buffer unlike = {0};
    profile_facts_put_unlike(&unlike, profile, kinds, unit);
    put_member(json, "unlike", buffer_text(&unlike));
    json->failed |= unlike.failed;
    buffer_free(&unlike);
    put_amounts(json, profile, "total", &sums.total);
    if (sums.has_idle) put_amounts(json, profile, "busy", &sums.busy);
    buffer_put_text(json, "\"intervals\":[");
    for (unsigned side = profile->side_count; side--;) {
        const struct totals *totals = &profile->facts[side].totals[kind];
        buffer_printf(json, "{\"size\":%" PRIu64 ",", unit == UNIT_SAMPLES ? 0 : totals->interval);
        put_flag(json, "varies", totals->interval_varies);
        end_with(json, '}');
    }
    end_with(json, ']');
    end_with(json, '}');
}

static void put_profiles(struct buffer *json, const struct page *page, struct outstream *out) {
    const struct profile *profile = page->view.profile;
    kind_set kinds = profile_kinds(profile), text = kinds & KIND_BIT(KIND_COLLAPSED),
             first = opening_kind(&page->view);
    kinds &= profile_shared_kinds(profile);
    buffer_put_text(json, "\"profiles\":[");
    // As in other outputs, collapsed text counts towards the profile that was asked for.
    kind_set opening = opening_kinds(&page->view);
    for (kinds = (kinds & ~text) | KIND_BIT(first); kinds; kinds &= kinds - 1) {
        kind_set own = KIND_BIT(first_kind(kinds));
        if (own == KIND_BIT(KIND_LOCK) && has_both_locks(profile))
            put_profile(json, page, LOCK_KINDS | (opening == LOCK_KINDS ? text : 0), out);
        put_profile(json, page, own | (opening == own ? text : 0), out);
    }
    end_with(json, ']');
}

// A name's first character tells how many it shares with the name before. Those are ASCII, which JavaScript
// counts as C does.
static void put_names(struct buffer *json, const struct page *page) {
    const uint32_t *names = (const uint32_t *)page->names.data;
    const char *previous = "";
    buffer_put_text(json, "\"names\":[");
    for (size_t i = 0; i < page->names.size / sizeof *names; i++) {
        const char *name = view_name(&page->view, names[i])->bytes;
        size_t shared = 0;
        while (shared < MAX_SHARED_PREFIX && (int8_t)name[shared] > 0 && name[shared] == previous[shared])
            shared++;
        buffer_put_byte(json, '"');
        put_escaped(json, &(char){(char)(' ' + shared)}, 1);
        put_escaped(json, name + shared, strlen(name + shared));
        buffer_put_text(json, "\",");
        previous = name;
    }
    end_with(json, ']');

    buffer_put_text(json, "\"frameTypes\":[");
    for (unsigned type = 0; type < PROFILE_FRAME_TYPES; type++) put_item(json, TYPE_NAMES[type]);
    end_with(json, ']');
}

// A letter for each name, as data.js lists them.
static void put_owners(struct buffer *json, struct page *page) {
    const struct profile *profile = page->view.profile;
    size_t count = page->names.size / sizeof(uint32_t);
    struct own_code own;
    own_code_open(&own, profile, page->view.options->mine);
    buffer_put_text(json, "\"owners\":\"");
    size_t start = json->size;
    for (size_t name = 0; name < count; name++) buffer_put_byte(json, '-');
    for (uint32_t number = 0; number < profile->frames.count && !json->failed; number++) {
        const struct frame *frame = profile_frame(profile, number);
        if (!page->is_frame_used[number]) continue;
        const char *class_name = profile_string(profile, frame->owner);
        uint8_t *owner = &json->data[start + (page->frame_codes[number] >> TYPE_BITS)];
        if (*owner == 'o' || own_code_has(&own, number))
            *owner = 'o';
        else if (frame_is_java(frame->type))
            *owner = is_jdk_class(class_name) || strstr(class_name, "$$Lambda") ? 'j' : 'l';
    }
    buffer_put_text(json, "\",");
    page->view.failed |= own_code_close(&own) != 0;
}

static void put_dimension(struct buffer *json, struct page *page, struct group group, unsigned index,
                          struct outstream *out) {
    struct intern_table values = {0};
    page_put_dimension(page, &group, index, &values, out);
    buffer_printf(json, "{\"key\":\"%s", FACET_NAMES[group.facet]);
    if (group.key) put_escaped(json, group.key, strlen(group.key));
    buffer_put_text(json, "\",\"values\":[");
    for (uint32_t value = 0; value < values.count; value++) put_item(json, values.items[value].bytes);
    end_with(json, ']');
    end_with(json, '}');
    intern_free(&values);
}

static void put_dimensions(struct buffer *json, struct page *page, struct outstream *out) {
    const struct profile *profile = page->view.profile;
    struct id_map label_keys = {0};
    unsigned count = 0;
    buffer_printf(json, "\"tagSetCount\":%" PRIu32 ",\"dimensions\":[", page->tag_sets.count);
    for (enum facet facet = 0; facet < FACET_LABEL; facet++)
        if (profile->keep & facet_needs(facet))
            put_dimension(json, page, (struct group){facet, NULL}, count++, out);
    for (uint32_t number = 0; number < profile->contexts.count; number++) {
        const struct profile_context *context = profile_context(profile, number);
        for (const struct label *label = context->labels; label < context->labels + context->label_count;
             label++) {
            if (id_map_get(&label_keys, label->key)) continue;
            page->view.failed |= !id_map_put(&label_keys, label->key, 1);
            put_dimension(json, page, (struct group){FACET_LABEL, profile_string(profile, label->key)},
                          count++, out);
        }
    }
    end_with(json, ']');
    id_map_free(&label_keys);
}

// The start of a payload that is text, or else its size.
static void put_payload(struct buffer *json, const struct user_event *event) {
    const char *text = event->payload;
    size_t size = MIN(event->payload_size, MAX_MARK_TEXT);
    if (size && (memchr(text, 0, size) || !utf8_is_valid(text, event->payload_size))) {
        buffer_printf(json, "\"%" PRIu32 " bytes that are not text\",", event->payload_size);
        return;
    }
    while (size < event->payload_size && (text[size] & 0xc0) == 0x80) size--;
    buffer_put_byte(json, '"');
    put_escaped(json, text, size);
    buffer_put_text(json, size < event->payload_size ? "…\"," : "\",");
}

// The profile keeps only so many events. The page tells that from `eventCount`.
static void put_marks(struct buffer *json, const struct page *page) {
    const struct profile *profile = page->view.profile;
    int64_t start = page_start(page);
    size_t count;
    const struct user_event *events = profile_user_events(profile, &count);
    buffer_printf(json, "\"eventCount\":%" PRIu64 ",\"marks\":[",
                  page->tick_count ? profile->facts[0].user_events : 0);
    for (size_t i = 0; page->tick_count && i < count; i++) {
        const struct user_event *event = &events[i];
        buffer_printf(json, "[%" PRId64 "e-3,", (event->time - start) / NS_PER_US);
        put_item(json, profile_string(profile, event->type));
        put_item(json, profile_string(profile, profile_thread(profile, event->thread)->name));
        put_payload(json, event);
        end_with(json, ']');
    }
    end_with(json, ']');
}

static void put_deadlock(struct buffer *json, struct view *view, size_t first) {
    const struct profile *profile = view->profile;
    const struct deadlocked_thread *threads[MAX_THREADS_OF_DEADLOCK];
    size_t count = list_deadlock(profile, first, threads, COUNT_OF(threads));
    if (!count || threads[0]->side + 1 != profile->side_count) return;
    struct buffer *text = &view->text;
    buffer_put_byte(json, '[');
    for (size_t i = 0; i < count; i++) {
        text->size = 0;
        put_deadlocked_thread(text, profile, threads[i]);
        buffer_put_byte(json, '{');
        put_member(json, "text", buffer_text(text));
        buffer_put_text(json, "\"stack\":[");
        for (struct stack stack = profile_stack(profile, threads[i]->stack); stack.depth--;) {
            text->size = 0;
            put_frame_name(text, profile, profile_frame(profile, stack.frames[stack.depth]),
                           &DEADLOCK_NAMING);
            put_item(json, buffer_text(text));
        }
        end_with(json, ']');
        end_with(json, '}');
    }
    end_with(json, ']');
}

static void put_deadlocks(struct buffer *json, struct view *view) {
    size_t count;
    profile_deadlocked_threads(view->profile, &count);
    buffer_put_text(json, "\"deadlocks\":[");
    for (size_t first = 0; first < count; first++) put_deadlock(json, view, first);
    end_with(json, ']');
}

static void put_about(struct buffer *json, struct page *page, struct page_findings *findings, bool heatmap,
                      struct outstream *out) {
    const struct profile *profile = page->view.profile;
    const struct view_options *options = page->view.options;
    // Not with %f, whose point follows the locale of the program that the agent runs in.
    buffer_printf(json, "{\"minWidth\":%" PRIu64 "e-8,\"tick\":%" PRId64 ",\"tickCount\":%" PRIu64 ",",
                  (uint64_t)(MIN(MAX(options->minwidth, 0), 100) * 1e6), profile->bucket_width,
                  page->tick_count);
    buffer_printf(json, "\"origin\":%" PRId64 ",", page_start(page) / NS_PER_MS);
    buffer_printf(json, "\"decimals\":%u,", profile->decimals);
    buffer_printf(json, "\"fewestSamples\":%" PRIu64 ",", (uint64_t)MIN(MAX(options->grain, 0), 1e15));
    put_flag(json, "perSecond",
             options->per_second && profile->facts[0].duration && profile->facts[1].duration);
    put_flag(json, "someStacks", options->include.matches || options->exclude.matches);
    put_member(json, "version", CONTRAIL_VERSION);
    put_member(json, "title", options->title ? options->title : "");
    put_first_view(json, &page->view, heatmap);
    put_recordings(json, profile);
    put_profiles(json, page, out);
    put_names(json, page);
    put_owners(json, page);
    put_dimensions(json, page, out);
    put_marks(json, page);
    put_deadlocks(json, &page->view);
    page_put_tracks(page, json);
    page_put_findings(page, findings, json);
    page_put_requests(page, json, out);
    end_with(json, '}');
}

static int write_page(const struct profile *profile, struct view_options options, bool heatmap,
                      struct outstream *out) {
    struct page page;
    struct buffer json = {0};
    options.naming.suffixes = SUFFIX_NONE; // a frame's type is its colour
    options.naming.dot |= !options.naming.slash;
    options.naming.norm = true;
    struct page_findings findings;
    page_begin_findings(&findings, profile, &options);
    page_open(&page, profile, &options);
    if (!page.view.failed) {
        outstream_put(out, viewer_page, strlen((const char *)viewer_page));
        page_put_stacks(&page, out);
        page_put_lines(&page, out);
        put_about(&json, &page, &findings, heatmap, out);
        page.view.failed |= json.failed;
    }
    if (!page.view.failed) {
        buffer_put_text(&out->buffer, "<script type=\"application/json\" id=\"about\">");
        outstream_put(out, json.data, json.size - strlen(","));
        buffer_put_text(&out->buffer, "</script>\n</body>\n</html>\n");
    }
    buffer_free(&json);
    page_end_findings(&findings);
    return page_close(&page);
}

int write_html(const struct profile *profile, const struct view_options *options, struct outstream *out) {
    return write_page(profile, *options, false, out);
}

int write_html_heatmap(const struct profile *profile, const struct view_options *options,
                       struct outstream *out) {
    return write_page(profile, *options, true, out);
}

int write_html_tree(const struct profile *profile, const struct view_options *options,
                    struct outstream *out) {
    struct view_options as_tree = *options;
    as_tree.tree = true;
    return write_page(profile, as_tree, false, out);
}
