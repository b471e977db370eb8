// jfrconv: converts recordings. This file works out the inputs, the output and the format.
#include "convert.h"
#include "messages.h"

#include "jfr/format.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_FLAT = 200, USUAL_TRACES = 100 };

static const char *const COMPRESSED_ENDINGS[] = {".gz", ".zst", ".zstd", ".lz4", ".zip"};

// The length of a name without this ending.
static size_t without_ending(const char *name, size_t size, const char *ending) {
    size_t length = strlen(ending);
    return size > length && !strncasecmp(name + size - length, ending, length) ? size - length : size;
}

static size_t without_compression(const char *name) {
    size_t size = strlen(name);
    for (size_t i = 0; i < COUNT_OF(COMPRESSED_ENDINGS); i++)
        size = without_ending(name, size, COMPRESSED_ENDINGS[i]);
    return size;
}

// So that `jfrconv *.jfr` never writes over the last of them.
static bool is_recording(const char *path) {
    struct stat file;
    if (stat(path, &file) || !S_ISREG(file.st_mode)) return false;
    size_t size = without_compression(path);
    if (without_ending(path, size, ".jfr") < size ||
        without_ending(path, strlen(path), ".zip") < strlen(path))
        return true;
    char magic[sizeof JFR_MAGIC];
    FILE *stream = fopen(path, "re");
    bool has_magic =
        stream && fread(magic, sizeof magic, 1, stream) && !memcmp(magic, JFR_MAGIC, sizeof magic);
    if (stream) fclose(stream);
    return has_magic;
}

static bool is_folder(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISDIR(file.st_mode);
}

static bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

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
    const char *given = options->format ? options->format : "html", *rows = strchr(given, '=');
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

static int check_flags(const struct options *options, const struct format *format, struct error *error) {
    bool is_otlp = !strcmp(format->name, "otlp");
    if (options->diff && !(format->traits & FORMAT_DIFF))
        return fail(error, EINVAL, "--diff cannot be written as %s. Use html, collapsed or summary",
                    format->name);
    if ((options->embed_jfr || options->view.service) && !is_otlp)
        return fail(error, EINVAL, "%s goes with -o otlp", options->embed_jfr ? "--embed-jfr" : "--service");
    bool filters = options->load.condition_count || options->load.named_kinds || options->load.states ||
                   options->from.origin || options->to.origin || options->spans.wants_spans ||
                   options->include.size || options->exclude.size;
    if (filters && format->traits & FORMAT_NO_SAMPLES && !(format->keep & KEEP_USER_EVENTS))
        return fail(error, EINVAL, "-o %s writes all of the recording, and takes no filter", format->name);
    if (options->graph_flag && !(format->traits & FORMAT_GRAPH))
        say("warning: ", "--%s has no effect on %s", options->graph_flag, format->name);
    return 0;
}

static int check_output(const struct conversion *conversion, struct error *error) {
    for (size_t i = 0; i < conversion->input_count; i++)
        if (is_same_file(conversion->inputs[i], conversion->output))
            return fail(error, EINVAL, "%s is an input, and would be overwritten. Name another output",
                        conversion->output);
    if (conversion->format->traits & FORMAT_BINARY && !strcmp(conversion->output, "-") &&
        isatty(STDOUT_FILENO))
        return fail(error, EINVAL, "%s is not text for a terminal. Name an output file",
                    conversion->format->name);
    return 0;
}

// "in/app.jfr.gz" gives "app".
struct stem {
    const char *start;
    int size;
};

static struct stem stem_of(const char *input) {
    const char *slash = strrchr(input, '/'), *base = slash ? slash + 1 : input;
    const char *end = base + without_compression(base), *dot = memrchr(base, '.', end - base);
    return (struct stem){base, (int)((dot && dot > base ? dot : end) - base)};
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

// The output is named after the last input, in the folder or else in the current one.
static int convert_to_own_name(struct conversion conversion, const char *folder, struct error *error) {
    struct stem stem = stem_of(conversion.inputs[conversion.input_count - 1]);
    const char *mark = conversion.options->diff                       ? ".diff"
                       : conversion.format->traits & FORMAT_RECORDING ? ".repaired"
                                                                      : "";
    struct buffer name = {0};
    if (folder) buffer_printf(&name, "%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
    buffer_printf(&name, "%.*s%s%s", stem.size, stem.start, mark, conversion.format->extension);
    conversion.output = buffer_text(&name);
    int status = name.failed ? fail(error, ENOMEM, "out of memory") : check_output(&conversion, error);
    if (!status) status = convert(&conversion, error);
    if (!status) say("", "Wrote %s", conversion.output);
    buffer_free(&name);
    return status;
}

static int run(struct options *options, struct error *error) {
    struct conversion conversion = {.options = options,
                                    .inputs = (const char *const *)options->files.data,
                                    .input_count = options->files.size / sizeof(char *)};
    const char *last = conversion.inputs[conversion.input_count - 1];
    bool writes_jfr = options->format && !strcasecmp(options->format, "jfr");
    if (conversion.input_count > (options->diff ? 2 : 1) && (writes_jfr || !is_recording(last))) {
        conversion.output = last;
        conversion.input_count--;
    }
    if (options->diff && conversion.input_count != 2)
        return fail(error, EINVAL, "--diff takes two inputs, before and after, and then the output");
    bool to_folder = conversion.output && is_folder(conversion.output);
    conversion.format = choose_format(options, to_folder ? NULL : conversion.output, error);
    int status = conversion.format ? check_flags(options, conversion.format, error) : -EINVAL;
    if (status) return status;

    if (!conversion.output && (conversion.format->traits & FORMAT_FOR_TERMINAL || !strcmp(last, "-")))
        conversion.output = "-";
    if (conversion.output && !to_folder) {
        status = check_output(&conversion, error);
        return status ? status : convert(&conversion, error);
    }
    if (options->diff) return convert_to_own_name(conversion, conversion.output, error);
    if (!to_folder && conversion.input_count > 1)
        return fail(error, EINVAL,
                    "%s is a recording, so it is not written over. Add an output file to merge the "
                    "inputs, or a folder to convert each",
                    last);
    status = check_own_names(&conversion, error);
    size_t count = conversion.input_count;
    for (conversion.input_count = 1; count-- && !status; conversion.inputs++)
        status = convert_to_own_name(conversion, conversion.output, error);
    return status;
}

int main(int count, char **arguments) {
    struct options options;
    struct error error;
    int status = options_parse(&options, count, arguments, &error);
    if (!status && options.version)
        puts("Contrail jfrconv " CONTRAIL_VERSION);
    else if (!status && (options.help || count == 1))
        fputs(USAGE, stdout);
    else if (!status)
        status = options.files.size ? run(&options, &error)
                                    : fail(&error, EINVAL, "name an input, or - for standard input");
    if (status) say("error: ", "%s", error.text);
    options_free(&options);
    return status || count == 1 ? EXIT_FAILURE : EXIT_SUCCESS;
}
