#include "agent/options/options.h"

#include "agent/options/fleet_options.h"
#include "agent/options/options_table.h"
#include "base/clock.h"
#include "native/descriptors.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static int read_item(struct options *options, char *name, struct error *error) {
    char *value = strchr(name, '=');
    if (value) *value++ = '\0';
    enum option_scope scope;
    const struct option *option = option_nearest(name, &scope);
    if (strcasecmp(name, option->name) != 0) {
        buffer_printf(&options->warnings, "Unknown argument: %s. The nearest known name is %s\n", name,
                      option->name);
        return 0;
    }
    struct buffer *items = scope == SCOPE_START ? &options->start_items : &options->report_items;
    if (scope != SCOPE_GENERAL) buffer_printf(items, "%s=%s%c", option->name, value ? value : "", '\0');
    if (!option->read(options, option, value))
        return fail(error, EINVAL, "Invalid %s%s%.200s: %s takes %s", name, value ? "=" : "",
                    value ? value : "", option->name, option->accepts);
    return options->event_count > 1 ? fail(error, EINVAL, "Duplicate event argument") : 0;
}

static int parse(struct options *options, const char *command, struct error *error) {
    *options = (struct options){
        .interval = NOT_GIVEN,
        .target_cpu = NOT_GIVEN,
        .request_threshold = NOT_GIVEN,
        .signal = SIGPROF,
        .overhead = 1,
        .stack_depth = 2048,
        .kept_depth = 2048,
        .cstack = "dwarf",
        .chunk_size = 100 << 20,
        .chunk_time = 3600 * NS_PER_SECOND,
        .fleet = {.upload = NOT_GIVEN, .spool_size = NOT_GIVEN},
        .log_level = LOG_UNSET,
    };
    options_turn_sources_off(options);
    options->text = fleet_options_expand(command ? command : "", &options->warnings);
    if (!options->text) return fail(error, ENOMEM, "Out of memory");
    int result = 0;
    struct error later_error;
    char *rest;
    for (char *item = strtok_r(options->text, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        int item_result = read_item(options, item, result ? &later_error : error);
        if (!result) result = item_result;
    }
    return result ? result : options_finalize(options, error);
}

static int load_command(const char *path, struct buffer *content) {
    enum { MAX_COMMAND = 1 << 20 };
    struct stat status;
    if (stat(path, &status) != 0) return -errno;
    return !S_ISREG(status.st_mode)       ? -EINVAL
           : status.st_size > MAX_COMMAND ? -EFBIG
                                          : load_aside(path, content);
}

// An attach takes 1,024 bytes at most, so asprof puts a longer command in a file.
int options_parse(struct options *options, const char *command, struct error *error) {
    if (!command || *command != '@') return parse(options, command, error);
    struct buffer content = {0};
    int loaded = load_command(command + 1, &content);
    while (content.size && strchr("\r\n", content.data[content.size - 1])) content.size--;
    int result = parse(options, loaded ? "" : buffer_text(&content), error);
    buffer_free(&content);
    return loaded
               ? fail(error, EINVAL, "Could not read the options in %s: %s", command + 1, strerror(-loaded))
               : result;
}

void options_free(struct options *options) {
    free(options->text);
    buffer_free(&options->fleet.identity);
    buffer_free(&options->start_items);
    buffer_free(&options->report_items);
    buffer_free(&options->warnings);
    *options = (struct options){0};
}
