// A report for the terminal: how long the requests of each name took, and why the slow ones were slow.
#include "profile/formats/requests.h"

#include "profile/model/names.h"

enum {
    MAX_EXPLAINED_NAMES = 10,
    MAX_NAMES = 50,
    MAX_CAUSES = 6,
    MAX_CAUSES_OF_ONE = 3,
    USUAL_LISTED = 3,
    MAX_LISTED = 1000,
    MAX_OPEN = 3,
    AMOUNT_WIDTH = 8,
    REASON_WIDTH = 9,
};

// A cause that is under this share of the whole gets no line.
static const double MIN_SHARE = 0.02;

static void put_time(struct buffer *out, double ns) {
    unit_put_amount(out, UNIT_NANOS, (uint64_t)(MIN(MAX(ns, 0), 0x1p62) + 0.5));
}

static void put_count(struct buffer *out, uint64_t count, const char *noun) {
    put_grouped(out, count);
    buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

static void put_name(struct buffer *out, const struct profile *profile, const struct request_list *list) {
    const char *name = profile_string(profile, list->group->name);
    put_on_one_line(out, name, strlen(name));
}

static void put_cause_line(struct request_view *view, const struct request_cause *cause, int indent,
                           bool has_sign, struct buffer *out) {
    double ns = cause->ns - cause->other_ns;
    view->text.size = 0;
    if (has_sign) buffer_put_byte(&view->text, ns < 0 ? '-' : '+');
    put_time(&view->text, __builtin_fabs(ns));
    buffer_printf(out, "%*s  %-*s  ", indent + AMOUNT_WIDTH, buffer_text(&view->text), REASON_WIDTH,
                  REASON_NAMES[cause->part ? cause->part->reason : REASON_UNKNOWN]);
    put_cause(view, cause->part, out);
    while (out->size && out->data[out->size - 1] == ' ') out->size--;
    buffer_put_byte(out, '\n');
}

static void put_causes(struct request_view *view, struct request_causes causes, double whole, size_t most,
                       int indent, struct buffer *out) {
    double rest = 0;
    for (size_t i = 0; i < causes.count; i++) {
        double ns = causes.list[i].ns - causes.list[i].other_ns;
        if (i < most && ns >= whole * MIN_SHARE)
            put_cause_line(view, &causes.list[i], indent, false, out);
        else
            rest += ns;
    }
    if (__builtin_fabs(rest) < whole * MIN_SHARE) return;
    view->text.size = 0;
    if (rest < 0) buffer_put_byte(&view->text, '-');
    put_time(&view->text, __builtin_fabs(rest));
    buffer_printf(out, "%*s  in %s\n", indent + AMOUNT_WIDTH, buffer_text(&view->text),
                  rest < 0 ? "what the typical ones do more of" : "smaller parts");
}

static void put_request(struct request_view *view, const struct explained_request *request,
                        struct buffer *out) {
    const struct profile_context *context = profile_context(view->profile, request->context);
    buffer_put_text(out, request->is_open ? "  Still open after " : "  One took ");
    put_time(out, (double)request->duration);
    buffer_put_text(out, ", from ");
    put_date(out, request->start, true);
    if (!out->failed) out->size -= strlen("000000Z"); // milliseconds are enough to find it in a log
    buffer_put_text(out, "Z on ");
    put_request_thread(view->profile, request->thread, out);
    struct spelled_ids ids = spell_ids(context->trace_hi, context->trace_lo, 0);
    buffer_printf(out, "%s%s:\n", *ids.trace ? ", trace " : "", ids.trace);
    put_causes(view, explain_one_request(view, request), (double)request->duration, MAX_CAUSES_OF_ONE, 3,
               out);
}

static void put_heading(const struct request_view *view, const struct request_list *list,
                        struct buffer *out) {
    const struct histogram *histogram = list->group->histogram;
    put_name(out, view->profile, list);
    buffer_put_text(out, "   ");
    put_count(out, histogram->count, "request");
    for (int i = 0; i < 3 && histogram->count; i++) {
        buffer_put_text(out, (const char *[]){"   p50 ", "   p99 ", "   max "}[i]);
        put_time(out, (double)histogram_percentile(histogram, (double[]){50, 99, 100}[i]));
    }
    if (list->open_count) {
        buffer_put_text(out, "   and ");
        put_grouped(out, list->open_count);
        buffer_put_text(out, " still open");
    }
    buffer_put_byte(out, '\n');
}

static void put_slow(struct request_view *view, const struct slow_requests *slow, double median,
                     struct buffer *out) {
    const struct request_choice *choice = &view->options->requests;
    if (!slow->count || slow->excess_ns <= median * MIN_SHARE) return;
    if (slow->count == 1) {
        buffer_put_text(out, "  The slowest takes ");
    } else if (choice->min_duration) {
        buffer_put_text(out, "  The slowest ");
        put_grouped(out, slow->count);
        buffer_put_text(out, " take ");
    } else {
        buffer_put_text(out, "  The slowest ");
        put_percent(out, (uint64_t)((choice->percent > 0 ? choice->percent : 1) * 100 + 0.5), 10000, 2);
        while (!out->failed && out->data[out->size - 1] == '0') out->size--;
        out->size -= !out->failed && out->data[out->size - 1] == '.';
        buffer_put_text(out, "% take ");
    }
    put_time(out, slow->excess_ns);
    buffer_put_text(out, " more than the median:\n");
    put_causes(view, slow->causes, slow->excess_ns, MAX_CAUSES, 3, out);
}

size_t count_listed(const struct request_view *view, const struct request_list *list,
                    const struct slow_requests *slow, size_t usual) {
    const struct request_choice *choice = &view->options->requests;
    if (!choice->min_duration && choice->percent <= 0) return MIN(list->count, usual);
    size_t count = 0;
    int64_t from = MAX(slow->from, choice->min_duration);
    while (count < MIN(list->count, MAX_LISTED) && (slow->count || choice->min_duration) &&
           list->items[count]->duration >= from)
        count++;
    return count;
}

static void put_list(struct request_view *view, const struct request_list *list, struct buffer *out) {
    put_heading(view, list, out);
    struct slow_requests slow = explain_slow_requests(view, list);
    put_slow(view, &slow, (double)histogram_percentile(list->group->histogram, 50), out);
    size_t listed = count_listed(view, list, &slow, USUAL_LISTED), open = 0;
    // A busy server always has some young ones open.
    int64_t worth_showing = histogram_percentile(list->group->histogram, 90);
    for (size_t i = 0; i < list->count; i++)
        if (i < listed ||
            (list->items[i]->is_open && open < MAX_OPEN && list->items[i]->duration >= worth_showing)) {
            put_request(view, list->items[i], out);
            open += list->items[i]->is_open;
        }
}

struct stall_totals sum_stalls(const struct profile *profile, unsigned side) {
    struct stall_totals totals = {0};
    size_t count;
    const struct request_stall *stalls =
        REQUEST_ITEMS(profile->requests.stalls, struct request_stall, &count);
    for (size_t i = 0; i < count; i++) {
        const struct request_stall *stall = &stalls[i];
        if (stall->side != side) continue;
        totals.count++;
        totals.ns += stall->duration;
        totals.between_count += stall->is_between_requests;
        totals.between_ns += stall->is_between_requests ? stall->duration : 0;
        if (!totals.longest || stall->duration > totals.longest->duration) totals.longest = stall;
    }
    return totals;
}

static void put_stalls(const struct profile *profile, struct buffer *out) {
    struct stall_totals totals = sum_stalls(profile, 0);
    if (!totals.count) return;
    buffer_put_text(out, "\nStalls   the whole program stood still ");
    put_count(out, totals.count, "time");
    buffer_put_text(out, " for 5 ms or more, ");
    put_time(out, (double)totals.ns);
    buffer_put_text(out, " in all\n  The longest took ");
    put_time(out, (double)totals.longest->duration);
    const char *detail = profile_string(profile, totals.longest->detail);
    buffer_printf(out, ": %s%s", REASON_NAMES[totals.longest->reason], *detail ? ", " : "");
    put_on_one_line(out, detail, strlen(detail));
    buffer_put_text(out, ".\n");
    if (totals.between_count) {
        buffer_put_text(out, "  ");
        put_grouped(out, totals.between_count);
        buffer_put_text(out, " of them, with ");
        put_time(out, (double)totals.between_ns);
        buffer_put_text(out, ", struck between requests.\n");
    }
    buffer_put_text(
        out,
        "  A request that arrived during a stall waited to be read, and its duration lacks that wait.\n");
}

static void put_change(struct buffer *out, const char *name, double before, double after) {
    buffer_printf(out, "   %s ", name);
    put_time(out, before);
    buffer_put_text(out, " -> ");
    put_time(out, after);
}

bool leads_comparison(const struct request_view *view, const struct request_list *list) {
    return list->group->side || requests_find_group(&view->profile->requests, list->group->name, 1) < 0;
}

static void put_comparison(struct request_view *view, const struct request_list *list, bool explains,
                           struct buffer *out) {
    const struct request_list *before = request_view_find(view, list->group->name, 0);
    if (!before || before == list || !before->group->histogram->count || !list->group->histogram->count) {
        const struct request_list *only = list->group->histogram->count || !before ? list : before;
        buffer_put_text(out, only->group->side ? "Only after:  " : "Only before: ");
        put_heading(view, only, out);
        return;
    }
    const struct histogram *old = before->group->histogram, *new = list->group->histogram;
    put_name(out, view->profile, list);
    buffer_put_text(out, "   ");
    put_grouped(out, old->count);
    buffer_put_text(out, " -> ");
    put_count(out, new->count, "request");
    put_change(out, "p50", (double)histogram_percentile(old, 50), (double)histogram_percentile(new, 50));
    put_change(out, "p99", (double)histogram_percentile(old, 99), (double)histogram_percentile(new, 99));
    buffer_put_byte(out, '\n');
    if (!explains) return;
    double mean = histogram_mean(new), change = mean - histogram_mean(old);
    buffer_put_text(out, "  On average each takes ");
    put_time(out, __builtin_fabs(change));
    buffer_put_text(out, change < 0 ? " less:\n" : " more:\n");
    struct request_causes causes = compare_requests(view, before, list);
    for (size_t i = 0; i < MIN(causes.count, MAX_CAUSES); i++)
        if (!i || __builtin_fabs(causes.list[i].ns - causes.list[i].other_ns) >= mean * MIN_SHARE)
            put_cause_line(view, &causes.list[i], 4, true, out);
}

static void put_report(struct request_view *view, struct outstream *stream) {
    struct buffer *out = &stream->buffer;
    bool is_diff = view->profile->side_count > 1;
    size_t written = 0, left_out = 0;
    for (const struct request_list *list = view->lists; list < view->lists + view->list_count; list++) {
        if (is_diff && !leads_comparison(view, list)) continue;
        if (written == MAX_NAMES) {
            left_out++;
            continue;
        }
        if (written && written <= MAX_EXPLAINED_NAMES) buffer_put_byte(out, '\n');
        if (is_diff)
            put_comparison(view, list, written < MAX_EXPLAINED_NAMES, out);
        else if (written < MAX_EXPLAINED_NAMES)
            put_list(view, list, out);
        else
            put_heading(view, list, out);
        written++;
        outstream_commit(stream);
    }
    if (left_out) {
        buffer_put_text(out, "And ");
        put_count(out, left_out, "more name");
        buffer_put_text(out, ", which --json lists.\n");
    }
    if (written > MAX_EXPLAINED_NAMES)
        buffer_put_text(out, "jfrconv --tag NAME explains any one of these.\n");
    if (!written) buffer_printf(out, "%s\n", why_no_requests(view->profile, 0));
    if (written && is_diff)
        buffer_put_text(
            out,
            "\nTwo runs of one build differ too. -o summary compares several runs, and gives the noise.\n");
    if (!is_diff) put_stalls(view->profile, out);
}

static void put_losses(struct request_view *view, struct buffer *out) {
    for (unsigned side = 0; side < view->profile->side_count; side++) {
        view->text.size = 0;
        profile_put_losses(view->profile, side, &view->text);
        for (const char *line = buffer_text(&view->text), *end; (end = strchr(line, '\n')); line = end + 1)
            buffer_printf(out, "\nWarning: %.*s\n", (int)(end - line), line);
    }
}

const char *why_no_requests(const struct profile *profile, unsigned side) {
    return profile->requests.were_recorded[side]
               ? "No request was seen. If the program's server is not one that the agent knows, name a "
                 "method with "
                 "--request, or mark requests with a Context scope or a span"
               : "Requests were not recorded. Record with --requests, or with the agent's option requests";
}

int write_requests(const struct profile *profile, const struct view_options *options, struct outstream *out) {
    struct request_view view;
    request_view_open(&view, profile, options);
    if (!view.failed && options->json) {
        put_requests_as_json(&view, out);
    } else if (!view.failed) {
        put_report(&view, out);
        put_losses(&view, &out->buffer);
    }
    return request_view_close(&view);
}
