// A report for the terminal: what was recorded, and for each profile where it went. In a diff, what changed.
#include "profile/formats/formats.h"

#include "profile/formats/findings_report.h"
#include "profile/formats/summary_blame.h"
#include "profile/formats/summary_json.h"
#include "profile/formats/summary_parts.h"
#include "profile/formats/summary_types.h"
#include "profile/model/facts.h"
#include "profile/model/runs.h"
#include "profile/view/changes.h"
#include "profile/view/noise.h"
#include "profile/view/places.h"
#include "profile/view/ranking.h"

#include <inttypes.h>

enum {
    MAX_METHODS = 10,
    MAX_GROUPS = 8,
    MAX_PLACES = 15,
    MAX_LABEL_KEYS = 12,
    MAX_JSON_LABEL_KEYS = 256,
    AMOUNT_WIDTH = 12,
    COUNT_WIDTH = 18,
    MAX_FACT_LENGTH = 2000
};

static const char SINGLE_RUN_NOTE[] =
    "The noise (±) is that of sampling alone. Two runs of one build can differ by more; to allow for that,\n"
    "give several runs of each with --before and --after.";

static void put_fact(struct buffer *out, const char *name, const char *text) {
    size_t size = strlen(text), shown = MIN(size, MAX_FACT_LENGTH);
    while ((text[shown] & 0xc0) == 0x80) shown--;
    if (!size) return;
    buffer_printf(out, "%-10s ", name);
    put_on_one_line(out, text, shown);
    buffer_put_text(out, shown < size ? "...\n" : "\n");
}

// Empties the text.
static void put_lines(struct buffer *out, const char *name, struct buffer *text) {
    for (const char *line = buffer_text(text), *end; (end = strchr(line, '\n')); line = end + 1)
        buffer_printf(out, "%-10s %.*s\n", name, (int)(end - line), line);
    text->size = 0;
}

static void put_clocks(const struct totals *cpu, struct buffer *out) {
    uint64_t by_perf = cpu->by_clock[SAMPLE_CLOCK_PERF_EVENT], by_timer = cpu->by_clock[SAMPLE_CLOCK_TIMER];
    if (!by_perf && !by_timer) return;
    buffer_put_text(out, "Clocks     perf events took ");
    put_grouped(out, by_perf);
    buffer_put_text(out, " of the CPU samples, and timers ");
    put_grouped(out, by_timer);
    buffer_put_text(out, by_timer ? ", whose only kernel frame is [kernel]\n" : "\n");
}

void summary_put_facts(const struct profile *profile, unsigned side, struct buffer *out) {
    const struct profile_facts *facts = &profile->facts[side];
    struct buffer text = {0};
    profile_facts_put_sources(&text, profile, side, true);
    put_fact(out, profile->side_count == 1 ? "Recording" : side ? "After" : "Before", buffer_text(&text));
    text.size = 0;
    profile_facts_put_producers(&text, profile, side);
    put_fact(out, "Made by", buffer_text(&text));
    text.size = 0;
    if (profile_has_several_runs(profile))
        buffer_printf(out, "Runs       %zu, and the profiles below are their mean\n",
                      profile_run_count(profile, side));
    put_fact(out, "Program", profile_string(profile, facts->program));
    put_fact(out, "JVM flags", profile_string(profile, facts->jvm_arguments));
    if (facts->jvm_name) {
        // The JDK's version is a sentence that begins with the name.
        const char *name = profile_string(profile, facts->jvm_name),
                   *version = profile_string(profile, facts->jvm_version);
        const char *rest = strstr(version, " for ");
        if (strncmp(version, name, strlen(name)) != 0) buffer_printf(&text, "%s ", name);
        buffer_put(&text, version, rest ? (size_t)(rest - version) : strlen(version));
        if (facts->pid) buffer_printf(&text, ", pid %" PRIu64, facts->pid);
        if (facts->mixes_processes) buffer_put_text(&text, ", and other processes");
        put_fact(out, "JVM", buffer_text(&text));
    }
    if (facts->chunks) {
        buffer_put_text(out, "Duration   ");
        unit_put_amount(out, UNIT_NANOS, facts->duration);
        buffer_put_text(out, profile_has_several_runs(profile) ? " in all, from " : ", from ");
        put_date(out, facts->start, false);
        buffer_put_byte(out, '\n');
    }
    text.size = 0;
    put_overhead_share(&text, facts->overhead.agent_ns, facts->overhead.process_ns);
    put_fact(out, "Overhead", buffer_text(&text));
    put_clocks(&facts->totals[KIND_CPU], out);
    if (!profile_has_several_runs(profile)) summary_put_pauses(profile, side, out);
    if (!profile_has_several_runs(profile)) summary_put_memory(profile, side, out);
    uint64_t user_events = profile_facts_event_count(profile, side, "profiler.UserEvent");
    if (user_events) {
        buffer_put_text(out, "Events     ");
        put_grouped(out, user_events);
        buffer_put_text(out, " of the program's own; -o events prints them\n");
    }
    if (!facts->present) {
        buffer_put_text(out, "Samples    none. It has these events: ");
        profile_facts_put_event_counts(out, profile, side);
        buffer_put_byte(out, '\n');
    }
    text.size = 0;
    profile_put_warnings(profile, side, &text);
    put_lines(out, "Warning", &text);
    profile_facts_put_notes(&text, profile, side);
    put_lines(out, "Note", &text);
    out->failed |= text.failed;
    buffer_free(&text);
    if (side + 1 < profile->side_count) buffer_put_byte(out, '\n');
}

static void put_right_aligned(struct buffer *out, struct buffer *text, int width) {
    buffer_printf(out, "%*s", width, buffer_text(text));
    text->size = 0;
}

static void put_row(struct view *view, const struct ranked *row, struct buffer *out) {
    struct buffer *text = &view->text;
    int width = view->unit == UNIT_NANOS || view->unit == UNIT_BYTES ? AMOUNT_WIDTH : COUNT_WIDTH;
    uint64_t before = view_value(view, &row->amounts, 0), after = view_value(view, &row->amounts, 1);
    bool is_diff = view->profile->side_count > 1;
    text->size = 0;
    if (is_diff) buffer_put_byte(text, after > before ? '+' : '-');
    profile_put_amount(text, view->profile, view->unit, row->score);
    put_right_aligned(out, text, width + 2);
    if (!is_diff) {
        put_percent(text, before, view_value(view, &view->all, 0), 1);
        buffer_put_byte(text, '%');
    } else if (before && after) {
        buffer_put_byte(text, after > before ? '+' : '-');
        put_percent(text, row->score, before, 0);
        buffer_put_byte(text, '%');
    } else {
        buffer_put_text(text, after ? "new" : "gone");
    }
    put_right_aligned(out, text, 9);
    if (is_diff) {
        profile_put_amount(text, view->profile, view->unit, row->noise);
        buffer_printf(out, "  ±%-*s", width - 3, buffer_text(text));
    }
    buffer_put_text(out, "  ");
    put_on_one_line(out, view_name(view, row->number)->bytes, view_name(view, row->number)->size);
    buffer_put_byte(out, '\n');
}

// Frees the ranking. JSON has all the rows, under the key.
static void put_section(struct view *view, const char *key, const char *title, struct ranking *ranking,
                        size_t most, struct buffer *out) {
    size_t count;
    const struct ranked *rows = ranking_sort(ranking, view, &count);
    if (view->profile->side_count > 1) count = ranking_drop_noise(ranking, view);
    while (count && !rows[count - 1].score) count--;
    if (count && view->options->json) {
        put_json_rows(view, key, rows, count, out);
        count = 0;
    } else if (count) {
        buffer_put_text(out, "\n  ");
        put_on_one_line(out, title, strlen(title));
        if (count > most) buffer_printf(out, " (%zu of %zu)", most, count);
        buffer_put_byte(out, '\n');
    }
    for (size_t i = 0; i < MIN(count, most); i++) put_row(view, &rows[i], out);
    ranking_free(ranking);
}

// The rows that are shown, as pointers.
struct shown {
    const struct row **rows;
    size_t count;
};

static void put_leaves(struct view *view, struct shown shown, struct buffer *out) {
    struct ranking methods = {0}, classes = {0};
    for (size_t i = 0; i < shown.count; i++) {
        struct stack stack = profile_stack(view->profile, shown.rows[i]->key.stack);
        if (stack.depth && frame_is_class(profile_frame(view->profile, stack.frames[stack.depth - 1])->type))
            ranking_add_row(&classes, view, view_frame_name(view, stack.frames[--stack.depth]),
                            shown.rows[i]);
        if (stack.depth)
            ranking_add_row(&methods, view, view_frame_name(view, stack.frames[stack.depth - 1]),
                            shown.rows[i]);
    }
    put_section(view, "methods", "Methods, without what they call", &methods, MAX_METHODS, out);
    put_section(view, "classes", "Classes", &classes, MAX_GROUPS, out);
}

static void put_own_methods(struct view *view, struct shown shown, bool has_places, struct buffer *out) {
    struct ranking self = {0}, total = {0}, changed = {0};
    if (view->profile->side_count > 1) rank_changed_methods(view, shown.rows, shown.count, &changed);
    put_section(view, "changed_methods", "The change comes from these methods, with all that they call",
                &changed, MAX_METHODS, out);
    rank_own_methods(view, shown.rows, shown.count, &self, &total);
    if (has_places) ranking_free(&self);
    if (view->profile->side_count > 1) ranking_free(&total);
    put_section(view, "own_methods", "Your methods, with the libraries that they call", &self, MAX_METHODS,
                out);
    put_section(view, "own_methods_total", "Your methods, with all that they call", &total, MAX_METHODS, out);
}

static void put_vanished(struct view *view, struct shown shown, struct buffer *out) {
    struct ranking frames = {0};
    struct id_map last_row = {0}; // so that a recursion counts once
    for (size_t i = 0; i < shown.count; i++) {
        struct stack stack = profile_stack(view->profile, shown.rows[i]->key.stack);
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            uint32_t name = view_frame_name(view, stack.frames[depth]);
            if (id_map_get(&last_row, name) != i + 1) ranking_add_row(&frames, view, name, shown.rows[i]);
            view->failed |= !id_map_put(&last_row, name, i + 1);
        }
    }
    struct ranked *all = (struct ranked *)frames.entries.data;
    size_t count = frames.entries.size / sizeof *all, vanished = 0;
    for (size_t i = 0; i < count; i++)
        if (!all[i].amounts.count[1]) all[vanished++] = all[i];
    frames.entries.size = vanished * sizeof *all;
    put_section(view, "vanished", "Frames that vanished, with what they called", &frames, MAX_GROUPS, out);
    id_map_free(&last_row);
}

static void put_group(struct view *view, struct shown shown, const char *title, struct group group,
                      struct buffer *out) {
    struct ranking ranking = {0};
    for (size_t i = 0; i < shown.count; i++) {
        ranking_add_row(&ranking, view, view_group_name(view, &group, shown.rows[i]), shown.rows[i]);
    }
    bool is_fixed_list = group.facet == FACET_CATEGORY || group.facet == FACET_REASON;
    struct buffer key = {0};
    buffer_printf(&key, "%s%s", FACET_NAMES[group.facet], group.facet == FACET_LABEL ? group.key : "");
    put_section(view, buffer_text(&key), title, &ranking, is_fixed_list ? SIZE_MAX : MAX_GROUPS, out);
    view->failed |= key.failed;
    buffer_free(&key);
}

// The leaf of a wait is always the same few functions, so its reason and its caller take their place.
static void put_reasons(struct view *view, struct shown shown, struct buffer *out) {
    put_group(view, shown, "Reasons", (struct group){.facet = FACET_REASON}, out);
    struct ranking places = {0};
    rank_places(view, shown.rows, shown.count, &places);
    put_section(view, "places", "Where, by the first frame of your code", &places, MAX_PLACES, out);
}

static void put_idle(struct view *view, const struct amounts *idle, struct buffer *out) {
    buffer_put_text(out, "  Without ");
    for (unsigned side = 0; side < view->profile->side_count; side++) {
        if (side) buffer_put_text(out, " and ");
        profile_put_amount(out, view->profile, view->unit, view_value(view, idle, side));
    }
    buffer_put_text(out, " of threads that were idle, which --idle includes\n");
}

static void put_contexts(struct view *view, struct shown shown, struct buffer *out) {
    struct ranking keys = {0};
    bool has_spans = false;
    for (size_t i = 0; i < shown.count; i++) {
        const struct profile_context *context = profile_context(view->profile, shown.rows[i]->key.context);
        struct amounts amounts = {{shown.rows[i]->count}, {shown.rows[i]->weight}};
        has_spans |= context->span != 0;
        for (uint32_t j = 0; j < context->label_count; j++)
            ranking_add(&keys, view, context->labels[j].key, &amounts);
    }
    if (has_spans) put_group(view, shown, "Spans", (struct group){.facet = FACET_SPAN}, out);
    size_t count;
    const struct ranked *ranked = ranking_sort(&keys, view, &count);
    size_t most = view->options->json ? MAX_JSON_LABEL_KEYS : MAX_LABEL_KEYS;
    for (size_t i = 0; i < MIN(count, most); i++) {
        struct buffer title = {0};
        const char *key = profile_string(view->profile, ranked[i].number);
        buffer_printf(&title, "Label %s", key);
        put_group(view, shown, buffer_text(&title), (struct group){FACET_LABEL, key}, out);
        view->failed |= title.failed;
        buffer_free(&title);
    }
    if (count > most)
        buffer_printf(out, view->options->json ? ",\"more_labels\":%zu" : "\n  And %zu more labels\n",
                      count - most);
    ranking_free(&keys);
}

static void put_total(struct view *view, enum kind kind, struct buffer *out) {
    const struct profile_facts *facts = &view->profile->facts[0];
    const struct totals *totals = &facts->totals[kind];
    uint64_t before = view_value(view, &view->all, 0), after = view_value(view, &view->all, 1);
    const struct kind_info *names = profile_kind(view->profile, kind);
    // As on the page, where "Locks" is the sum of both.
    bool is_beside_parking = kind == KIND_LOCK && profile_kinds(view->profile) & KIND_BIT(KIND_PARK);
    buffer_printf(out, "\n%s [%s]: ", is_beside_parking ? "Monitors" : names->title, names->name);
    if (view->profile->side_count > 1) {
        put_difference(out, view->profile, view->options, before, after);
        buffer_put_text(out, ", from ");
        profile_put_amount(out, view->profile, view->unit, before);
        buffer_put_text(out, " to ");
        profile_put_amount(out, view->profile, view->unit, after);
        put_noise(out, view, total_change(view, CONFIDENCE_95));
        put_caveat(out, view);
    } else {
        profile_put_amount(out, view->profile, view->unit, before);
        if (kind == KIND_EVENT) {
            const char *event = profile_string(view->profile, facts->event);
            buffer_put_text(out, " of ");
            put_on_one_line(out, event, strlen(event));
        }
        bool is_widened =
            kind == KIND_WALL && view->unit == UNIT_NANOS && profile_facts_wall_widening(facts) >= 2;
        if (is_widened) {
            buffer_put_text(out, " in about ");
            unit_put_amount(
                out, UNIT_SAMPLES,
                (uint64_t)((double)view->all.count[0] / profile_facts_wall_widening(facts) + 0.5));
            buffer_put_text(out, ", at the intervals that the overhead budget allowed");
        } else if (kind >= KIND_COUNT && view->unit != UNIT_SAMPLES && view->unit != UNIT_EVENTS) {
            buffer_put_text(out, " in ");
            unit_put_amount(out, UNIT_EVENTS, view->all.count[0]);
        } else if (kind < KIND_COUNT && view->unit != UNIT_SAMPLES) {
            buffer_put_text(out, " in ");
            unit_put_amount(out, UNIT_SAMPLES, view->all.count[0]);
        }
        if (totals->interval && !totals->interval_varies && !is_widened) {
            buffer_put_text(out, ", one for every ");
            unit_put_amount(out, totals->unit, totals->interval);
        }
    }
    buffer_put_byte(out, '\n');
}

enum {
    WAITING_KINDS = KIND_BIT(KIND_WALL) | LOCK_KINDS | KIND_BIT(KIND_WAIT) | KIND_BIT(KIND_NATIVE_LOCK),
};

// The kinds make one profile, named after the first.
static int put_profile(const struct profile *profile, struct view_options options, kind_set kinds,
                       struct buffer *out) {
    options.kinds = kinds;
    options.naming.dot = options.naming.norm = true;
    options.naming.suffixes = SUFFIX_NONE;
    struct view view;
    struct buffer rows = {0};
    struct amounts idle = {0};
    bool is_wall = first_kind(kinds) == KIND_WALL;
    bool is_blame = first_kind(kinds) == KIND_BLAME;
    view_open(&view, profile, &options);
    for (size_t i = 0; i < profile->row_count; i++) {
        const struct row *row = &profile->rows[i];
        if (!view_shows(&view, row)) continue;
        struct amounts amounts = amounts_of(row);
        bool is_left_out = view_takes_as_idle(&view, row);
        amounts_add(is_left_out ? &idle : &view.all, &amounts);
        if (!is_left_out) buffer_put(&rows, &row, sizeof(const struct row *));
    }
    view.failed |= rows.failed;
    struct shown shown = {(const struct row **)rows.data, rows.size / sizeof(const struct row *)};
    bool has_idle = idle.count[0] || idle.count[1];
    if (options.json) {
        begin_json_profile(&view, first_kind(kinds), &idle, out);
    } else {
        if (shown.count || has_idle) put_total(&view, first_kind(kinds), out);
        if (has_idle) put_idle(&view, &idle, out);
    }
    if (kinds & WAITING_KINDS) put_reasons(&view, shown, out);
    if (is_blame) (options.json ? put_json_blockings : put_blockings)(&view, out);
    if (!is_blame) put_own_methods(&view, shown, kinds & WAITING_KINDS, out);
    if (!is_wall && !is_blame) put_leaves(&view, shown, out);
    if (profile->side_count > 1) put_vanished(&view, shown, out);
    if (!is_blame) put_group(&view, shown, "Categories", (struct group){.facet = FACET_CATEGORY}, out);
    if (!(kinds & KIND_BIT(KIND_COLLAPSED)))
        put_group(&view, shown, "Pools", (struct group){.facet = FACET_POOL}, out);
    static const char *const ON_REQUEST[FACET_LABEL + 1] = {[FACET_THREAD] = "Threads",
                                                            [FACET_STATE] = "States",
                                                            [FACET_PEER] = "Peers",
                                                            [FACET_TRACE] = "Traces"};
    for (size_t i = 0; i < options.group_count; i++)
        if (options.groups[i].facet == FACET_REASON && !(kinds & WAITING_KINDS))
            put_reasons(&view, shown, out);
        else if (ON_REQUEST[options.groups[i].facet])
            put_group(&view, shown, ON_REQUEST[options.groups[i].facet], options.groups[i], out);
    if (!is_blame || options.group_count) put_contexts(&view, shown, out);
    if (options.json) buffer_put_byte(out, '}');
    buffer_free(&rows);
    return view_close(&view);
}

static int put_profiles(const struct profile *profile, const struct view_options *options,
                        struct buffer *out) {
    // Collapsed text stands against them all.
    if (profile->side_count > 1 && options->kinds & KIND_BIT(KIND_COLLAPSED))
        return put_profile(profile, *options, options->kinds, out);
    bool is_brief = profile->side_count == 1 && !options->json;
    kind_set listed = is_brief ? options->kinds & TYPE_KINDS & ~profile->chosen_types : 0;
    int status = 0;
    for (kind_set kinds = options->kinds & ~listed; kinds && !status; kinds &= kinds - 1)
        status = put_profile(profile, *options, KIND_BIT(first_kind(kinds)), out);
    return status ? status : put_type_list(profile, *options, listed, out);
}

static int put_json(const struct profile *profile, const struct view_options *options, struct buffer *out) {
    buffer_put_byte(out, '{');
    put_json_facts(profile, out);
    int status = put_json_findings(profile, options, out);
    buffer_put_text(out, ",\"profiles\":[");
    if (!status) status = put_profiles(profile, options, out);
    buffer_put_text(out, "]}\n");
    return status;
}

int write_summary(const struct profile *profile, const struct view_options *options, struct outstream *out) {
    if (options->json) return put_json(profile, options, &out->buffer);
    for (unsigned side = 0; side < profile->side_count; side++)
        summary_put_facts(profile, side, &out->buffer);
    if (profile->side_count > 1 && !profile_has_several_runs(profile))
        buffer_printf(&out->buffer, "\n%s\n", SINGLE_RUN_NOTE);
    int status = put_top_findings(profile, options, &out->buffer);
    if (!status) status = put_blame_facts(profile, options, &out->buffer);
    if (!status) status = put_profiles(profile, options, &out->buffer);
    if (profile->facts[0].java_only || profile->facts[1].java_only)
        buffer_printf(&out->buffer, "\n%s\n", JAVA_ONLY_NOTE);
    return status;
}
