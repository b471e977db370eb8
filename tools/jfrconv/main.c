// jfrconv: converts recordings. This file works out the inputs, the output and the format.
#include "base/parallel.h"
#include "convert.h"
#include "files.h"
#include "messages.h"
#include "profile/model/runs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_FLAT = 200, USUAL_TRACES = 100 };

static const struct format *refuse_format(const char *name, struct error *error) {
    struct buffer names = {0};
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (format_named(FORMATS[i].name) == &FORMATS[i])
            buffer_printf(&names, "%s%s", i ? ", " : "", FORMATS[i].name);
    fail(error, EINVAL, "there is no format '%s'. Give -o one of: %s", name, buffer_text(&names));
    buffer_free(&names);
    return NULL;
}

// `output` may be NULL.
static const struct format *choose_format(struct options *options, const char *output, struct error *error) {
    const struct format *format = !options->format && output ? format_of_file(output) : NULL;
    char name[32] = "";
    const char *usual = options->view.json || options->fail_over >= 0 ? "summary" : "html";
    const char *given = options->format ? options->format : usual, *rows = strchr(given, '=');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(given, "="), given);
    if (!format && !(format = format_named(name))) return refuse_format(given, error);

    bool is_flat = !strcmp(format->name, "flat"), is_traces = !strcmp(format->name, "traces");
    char *end = NULL;
    size_t count = rows ? strtoul(rows + 1, &end, 10) : SIZE_MAX;
    if (rows && (!(is_flat || is_traces) || !count || *end)) return refuse_format(given, error);
    options->view.flat = is_flat ? count : is_traces ? 0 : USUAL_FLAT;
    options->view.traces = is_traces ? count : is_flat ? 0 : USUAL_TRACES;
    return format;
}

// With --diff alone, each side is one file or folder.
static size_t side_runs(const struct options *options, unsigned side) {
    return MAX(options->runs[side].size / sizeof(char *), 1);
}

static size_t all_runs(const struct options *options) {
    return side_runs(options, 0) + side_runs(options, 1);
}

static int check_flags(const struct options *options, const struct format *format, struct error *error) {
    bool is_otlp = !strcmp(format->name, "otlp");
    if (options->diff && !(format->traits & FORMAT_DIFF))
        return fail(error, EINVAL, "--diff cannot be written as %s. Use html, collapsed, summary or requests",
                    format->name);
    if (format->write == write_requests && options->fail_over >= 0)
        return fail(error, EINVAL, "-o requests takes no --fail-over. Use -o summary");
    if (format->write == write_requests && all_runs(options) > 2)
        return fail(
            error, EINVAL,
            "-o requests compares one input with another. Give each side's recordings as a folder, or "
            "use -o summary");
    if (options->view.json && !(format->traits & FORMAT_JSON))
        return fail(error, EINVAL, "--json goes with a report, such as -o summary, and not with %s",
                    format->name);
    if ((options->embed_jfr || options->view.service) && !is_otlp)
        return fail(error, EINVAL, "%s goes with -o otlp", options->embed_jfr ? "--embed-jfr" : "--service");
    if (format->write == write_findings && (options->load.named_kinds || options->load.events.count))
        return fail(error, EINVAL, "-o findings looks at every profile, so leave out the choice of one");
    if (options->load.weight && format->traits & FORMAT_NO_SAMPLES)
        return fail(error, EINVAL, "--weight makes a profile, which -o %s does not write", format->name);
    bool filters = options->load.field_count || options->load.events.count || options->load.condition_count ||
                   options->load.named_kinds || options->load.states || options->from.origin ||
                   options->to.origin || options->chooses_requests || options->include.size ||
                   options->exclude.size;
    if (filters && format->traits & FORMAT_NO_SAMPLES && !(format->keep & KEEP_USER_EVENTS))
        return fail(error, EINVAL, "-o %s writes all of the recording, and takes no filter", format->name);
    bool filters_samples = options->load.field_count || options->load.events.count ||
                           options->load.condition_count || options->load.named_kinds ||
                           options->load.states || options->include.size || options->exclude.size ||
                           options->groups.size;
    if (filters_samples && format->write == write_requests)
        return fail(
            error, EINVAL,
            "-o requests takes whole requests. Choose them with --tag, --latency, --slowest, --from or --to");
    if (options->graph_flag && !(format->traits & FORMAT_GRAPH))
        say("warning: ", "--%s has no effect on %s", options->graph_flag, format->name);
    return 0;
}

static bool is_input(const struct conversion *conversion, const char *path) {
    const struct options *options = conversion->options;
    for (size_t i = 0; i < conversion->input_count; i++)
        if (is_same_file(conversion->inputs[i], path)) return true;
    return (options->rules && is_same_file(options->rules, path)) ||
           (options->labels && is_same_file(options->labels, path));
}

// `all` has the inputs of the whole command.
static int check_output(const struct conversion *conversion, const struct conversion *all,
                        struct error *error) {
    if (is_input(all, conversion->output))
        return fail(error, EINVAL, "%s is an input, and would be overwritten. Name another output",
                    conversion->output);
    if (conversion->format->traits & FORMAT_BINARY && !strcmp(conversion->output, "-") &&
        isatty(STDOUT_FILENO))
        return fail(error, EINVAL, "%s is not text for a terminal. Name an output file",
                    conversion->format->name);
    return 0;
}

static int check_own_names(const struct conversion *conversion, struct error *error) {
    for (size_t i = 1; i < conversion->input_count; i++) {
        struct stem later = stem_of(conversion->inputs[i]);
        for (size_t j = 0; j < i; j++) {
            struct stem earlier = stem_of(conversion->inputs[j]);
            if (earlier.size == later.size && !memcmp(earlier.start, later.start, later.size))
                return fail(error, EINVAL,
                            "%s and %s would be written to the same file. Convert them one by one, or name "
                            "an output file to merge them",
                            conversion->inputs[j], conversion->inputs[i]);
        }
    }
    return 0;
}

// The output is named after `input`, in the folder that is the output of `all`, or else in the current one.
static int convert_to_own_name(struct conversion conversion, const struct conversion *all, const char *input,
                               struct error *error) {
    const char *folder = all->output;
    struct stem stem = stem_of(input);
    const char *mark = conversion.options->diff                       ? ".diff"
                       : conversion.format->traits & FORMAT_RECORDING ? ".repaired"
                                                                      : "";
    struct buffer name = {0};
    if (folder) buffer_printf(&name, "%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
    buffer_printf(&name, "%.*s%s%s", stem.size, stem.start, mark, conversion.format->extension);
    conversion.output = buffer_text(&name);
    int status = name.failed ? fail(error, ENOMEM, "out of memory") : check_output(&conversion, all, error);
    if (!status) status = convert(&conversion, error);
    if (status >= 0) say("", "Wrote %s", conversion.output);
    buffer_free(&name);
    return status;
}

// An input that fails does not stop the others. One that merely has nothing to convert is no error.
static int convert_each(const struct conversion *all, struct error *error) {
    int status = check_own_names(all, error);
    if (status) return status;
    size_t written = 0, failed = 0;
    for (size_t i = 0; i < all->input_count; i++) {
        struct conversion one = *all;
        one.inputs += i;
        one.input_count = 1;
        status = convert_to_own_name(one, all, *one.inputs, error);
        if (all->input_count == 1) return status;
        if (status) say(status == -ENODATA ? "warning: skipped: " : "error: ", "%s", error->text);
        written += !status;
        failed += status && status != -ENODATA;
    }
    if (written && !failed) return 0;
    return fail(error, EIO, "%zu of the %zu inputs were converted", written, all->input_count);
}

// Takes the output, if there is one, from the end of the files, and leaves the number of the others.
static int choose_output(struct options *options, struct conversion *conversion, size_t *count,
                         struct error *error) {
    const char *const *files = (const char *const *)options->files.data, *last = files[*count - 1];
    bool may_be_output = *count > (options->diff ? all_runs(options) : 1);
    conversion->format = choose_format(options, may_be_output && !is_folder(last) ? last : NULL, error);
    if (!conversion->format) return -EINVAL;
    if (!may_be_output) return 0;
    // Without -o, `jfrconv *.jfr` does not ask for a recording.
    const struct format *format = conversion->format->traits & FORMAT_RECORDING && !options->format
                                      ? format_named("html")
                                      : conversion->format;
    enum last_file role =
        options->force || !strcmp(last, "-") ? LAST_IS_OUTPUT : judge_last_file(files, *count, format);
    if (role != LAST_IS_INPUT) {
        conversion->output = last;
        conversion->keeps_output = role == LAST_IS_UNCLEAR;
        --*count;
        return 0;
    }
    conversion->format = choose_format(options, NULL, error);
    if (options->diff || conversion->format->traits & FORMAT_FOR_TERMINAL) return 0;
    return fail(error, EINVAL,
                "%s is a recording, so it is not written over. Add an output file to merge the inputs, or a "
                "folder to convert each",
                last);
}

// So that the last file is checked against them, like any output against its inputs.
static int put_runs_first(struct options *options, struct error *error) {
    struct buffer files = {0};
    buffer_put(&files, options->runs[0].data, options->runs[0].size);
    buffer_put(&files, options->runs[1].data, options->runs[1].size);
    if (options->files.size) buffer_put(&files, options->files.data, options->files.size);
    buffer_free(&options->files);
    options->files = files;
    return files.failed ? fail(error, ENOMEM, "out of memory") : 0;
}

static int run(struct options *options, struct buffer *inputs, struct error *error) {
    if (options->runs[0].size && put_runs_first(options, error)) return -ENOMEM;
    if (!options->files.size) return fail(error, EINVAL, "name an input, or - for standard input");
    const char *const *files = (const char *const *)options->files.data;
    size_t count = options->files.size / sizeof *files;
    size_t run_ends[2 * MAX_RUNS];
    struct conversion conversion = {
        .options = options, .run_ends = run_ends, .runs_before = side_runs(options, 0)};
    int status = choose_output(options, &conversion, &count, error);
    if (!status && options->diff && count != all_runs(options))
        status =
            fail(error, EINVAL, "%s",
                 options->runs[0].size
                     ? "each run needs a --before or an --after of its own, as in --before=old{1,2,3}.jfr"
                     : "--diff takes two inputs, before and after, and then the output");
    if (!status) status = check_flags(options, conversion.format, error);
    for (size_t i = 0; !status && i < count; i++) {
        status = add_inputs(inputs, files[i], error);
        if (options->diff) run_ends[conversion.run_count++] = inputs->size / sizeof(char *);
    }
    if (status) return status;
    conversion.inputs = (const char *const *)inputs->data;
    conversion.input_count = inputs->size / sizeof(char *);

    const char *last = files[count - 1];
    if (!conversion.output && (conversion.format->traits & FORMAT_FOR_TERMINAL || !strcmp(last, "-")))
        conversion.output = "-";
    if (conversion.output && !is_folder(conversion.output)) {
        status = check_output(&conversion, &conversion, error);
        return status ? status : convert(&conversion, error);
    }
    if (conversion.output && !options->diff) return convert_each(&conversion, error);
    char *folder = is_folder(last) ? realpath(last, NULL) : NULL; // so that "." and "logs/" have a name
    status = convert_to_own_name(conversion, &conversion, folder ? folder : last, error);
    free(folder);
    return status;
}

int main(int count, char **arguments) {
    struct options options;
    struct buffer inputs = {0};
    struct error error;
    parallel_enable();
    int status = options_parse(&options, count, arguments, &error);
    if (!status && options.version)
        puts("Contrail jfrconv " CONTRAIL_VERSION);
    else if (!status && (options.help || count == 1))
        fputs(USAGE, stdout);
    else if (!status)
        status = run(&options, &inputs, &error);
    if (status < 0) say("error: ", "%s", error.text);
    free_inputs(&inputs);
    options_free(&options);
    return status < 0 || count == 1 ? EXIT_FAILURE : status;
}
