#include "agent/recorder/reports.h"

#include "profile/report.h"

#include <errno.h>

int reports_fold(struct reports *reports, const struct archive *archive, size_t end, struct error *error) {
    if (!reports->running) reports->running = report_create();
    int result = reports->running ? 0 : -ENOMEM;
    struct buffer chunk = {0};
    while (!result && reports->folded < end) {
        chunk.size = 0;
        result = archive_read_chunk(archive, reports->folded, &chunk);
        if (result) break;
        // Counted even if it fails halfway: a second try would add its first samples twice.
        reports->folded++;
        result = report_add_chunk(reports->running, chunk.data, chunk.size);
    }
    buffer_free(&chunk);
    if (!result) return 0;
    return fail(error, -result,
                "Could not make a profile of the recording: %s. Use file=NAME.jfr and jfrconv",
                result == -EINVAL ? "something else has changed its file" : strerror(-result));
}

int reports_write(struct reports *reports, const struct options *started, const struct options *options,
                  struct buffer *out, struct error *error) {
    static const enum report_format formats[] = {[OUTPUT_TEXT] = REPORT_TEXT,
                                                 [OUTPUT_COLLAPSED] = REPORT_COLLAPSED,
                                                 [OUTPUT_FLAMEGRAPH] = REPORT_FLAMEGRAPH,
                                                 [OUTPUT_TREE] = REPORT_TREE,
                                                 [OUTPUT_OTLP] = REPORT_OTLP};
    if (options_count_sources(started) > 1 && options_format_holds_one_profile(options))
        log_message(
            LOG_WARN,
            "This output holds only the first of the sources. For all of them, use .html, otlp or .jfr");
    struct report_options wanted = {
        .format = formats[options->format],
        .flat = (size_t)options->flat,
        .traces = (size_t)options->traces,
        .total = options->total,
        .threads = options->threads,
        .live = started->live,
        .simple = options->simple,
        .dot = options->dot,
        .norm = options->norm,
        .sig = options->sig,
        .ann = options->ann,
        .lib = options->lib,
        .include = options->include.list,
        .include_count = options->include.count,
        .exclude = options->exclude.list,
        .exclude_count = options->exclude.count,
        .title = options->title,
        .minwidth = options->min_width,
        .reverse = options->reverse,
        .inverted = options->inverted,
    };
    return report_write(reports->running, &wanted, out, error);
}

size_t reports_memory(const struct reports *reports) {
    return reports->running ? report_memory(reports->running) : 0;
}

void reports_reset(struct reports *reports) {
    report_free(reports->running);
    *reports = (struct reports){0};
}
