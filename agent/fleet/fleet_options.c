#include "agent/fleet/fleet_options.h"

#include "base/clock.h"
#include "fleet/identity.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

enum { USUAL_SPOOL_SIZE = 64 << 20, SMALLEST_SPOOL_SIZE = 256 << 10, UPLOADS_KEPT_FOR_DUMPS = 6 };
static const int64_t USUAL_UPLOAD = 10 * NS_PER_SECOND, SHORTEST_UPLOAD = 100 * NS_PER_MS,
                     LONGEST_UPLOAD = 1800 * NS_PER_SECOND;

static const struct {
    const char *variable, *option, *other_option;
} PYROSCOPE_OPTIONS[] = {
    {"PYROSCOPE_PROFILER_EVENT", "event", "cpu"}, {"PYROSCOPE_PROFILING_INTERVAL", "interval", ""},
    {"PYROSCOPE_PROFILER_ALLOC", "alloc", ""},    {"PYROSCOPE_PROFILER_LOCK", "lock", ""},
    {"PYROSCOPE_UPLOAD_INTERVAL", "upload", ""},
};

static bool has_option(const char *command, const char *name) {
    for (const char *item = command; *name && *item; item += strcspn(item, ","), item += *item == ',')
        if (strcspn(item, "=,") == strlen(name) && !strncasecmp(item, name, strlen(name))) return true;
    return false;
}

static void put_pyroscope_options(struct buffer *out, const char *command) {
    static const char *const sources[] = {"event", "cpu",       "wall",       "alloc", "live",
                                          "lock",  "nativemem", "nativelock", "trace"};
    bool has_source = variable("PYROSCOPE_PROFILER_EVENT");
    for (size_t i = 0; i < COUNT_OF(sources); i++) has_source |= has_option(command, sources[i]);
    // The variables for allocations and locks add to CPU, and do not replace it.
    if (!has_source) buffer_put_text(out, "cpu,");
    for (size_t i = 0; i < COUNT_OF(PYROSCOPE_OPTIONS); i++) {
        const char *value = variable(PYROSCOPE_OPTIONS[i].variable);
        if (!value || has_option(command, PYROSCOPE_OPTIONS[i].option) ||
            has_option(command, PYROSCOPE_OPTIONS[i].other_option))
            continue;
        buffer_printf(out, "%s=", PYROSCOPE_OPTIONS[i].option);
        for (; *value; value++) buffer_put_byte(out, *value == ',' ? ';' : *value); // so it stays one value
        buffer_put_byte(out, ',');
    }
    const char *live = variable("PYROSCOPE_ALLOC_LIVE");
    if (live && !strcasecmp(live, "true")) buffer_put_text(out, "live,");
}

char *fleet_options_expand(const char *command) {
    struct buffer text = {0};
    if (has_option(command, "pyroscope")) put_pyroscope_options(&text, command);
    buffer_put_text(&text, command);
    buffer_text(&text);
    if (text.failed) buffer_free(&text);
    return (char *)text.data;
}

static const char *label_of(const struct options *options, const char *key) {
    for (size_t i = 0; i < options->label_count; i++)
        if (!strcmp(options->labels[i].key, key)) return options->labels[i].value;
    return NULL;
}

// It goes into the recording, so that a sender beside the process needs none of the process's variables.
static int add_identity(struct options *options, struct error *error) {
    struct fleet_options *fleet = &options->fleet;
    char host[HOST_NAME_MAX + 1] = "";
    identity_from_variables(fleet->backend, &fleet->identity, &options->warnings);
    if (gethostname(host, sizeof host - 1) == 0 && *host) pairs_add(&fleet->identity, "host.name", host);
    if (fleet->identity.failed) return fail(error, ENOMEM, "Out of memory");

    for (size_t i = 0; i < options->label_count && !fleet->service; i++)
        if (identity_names_service(options->labels[i].key)) fleet->service = options->labels[i].value;
    if (!fleet->service) fleet->service = pairs_find(&fleet->identity, SERVICE_KEY);
    for (struct pair label = {0}; pairs_next(&fleet->identity, &label);) {
        if (!strcmp(label.key, SERVICE_KEY) || label_of(options, label.key)) continue;
        if (options->label_count < ASPROF_MAX_LABELS && strlen(label.key) <= ASPROF_MAX_LABEL_LENGTH &&
            strlen(label.value) <= ASPROF_MAX_LABEL_LENGTH)
            options->labels[options->label_count++] = (asprof_label){label.key, label.value};
        else
            buffer_printf(&options->warnings,
                          "The label %.100s is left out. A process has at most 64, of 2048 bytes each\n",
                          label.key);
    }
    return 0;
}

static int check(const struct fleet_options *fleet, struct error *error) {
    if (fleet->backend_count > 1)
        return fail(error, EINVAL, "Name one back end. A collector can pass profiles on to several");
    if (fleet->upload < SHORTEST_UPLOAD || fleet->upload > LONGEST_UPLOAD)
        return fail(error, EINVAL, "Invalid upload: it takes a duration from 100ms to 30m");
    if (fleet->spool_size < SMALLEST_SPOOL_SIZE)
        return fail(error, EINVAL, "Invalid spoolsize: it takes a size of at least 256k");
    if (!fleet->backend && (fleet->authorities || fleet->dropped_labels.count))
        return fail(error, EINVAL,
                    "cacert and droplabel are for the sender. Give them to asprof push, or add collector or "
                    "pyroscope");
    return fleet->url ? backend_check_url(fleet->backend, fleet->url, error) : 0;
}

int fleet_options_settle(struct options *options, struct error *error) {
    struct fleet_options *fleet = &options->fleet;
    if (!fleet->backend && !fleet->spool) {
        if (fleet->upload == NOT_GIVEN && fleet->spool_size == NOT_GIVEN && !fleet->authorities &&
            !fleet->dropped_labels.count)
            return 0;
        return fail(error, EINVAL,
                    "upload, spoolsize, cacert and droplabel need collector, pyroscope or spool");
    }
    fleet->is_on = true;
    if (fleet->upload == NOT_GIVEN) fleet->upload = USUAL_UPLOAD;
    if (fleet->spool_size == NOT_GIVEN) fleet->spool_size = USUAL_SPOOL_SIZE;
    int result = check(fleet, error);
    if (result) return result;
    // A running profile for a dump that may never come would grow for months.
    fleet->sets_max_age =
        !options->format && !options->max_age && !options->max_size && !options->labels_file;
    if (fleet->sets_max_age) options->max_age = UPLOADS_KEPT_FOR_DUMPS * fleet->upload;
    return add_identity(options, error);
}
