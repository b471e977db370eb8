#include "agent/options.h"

#include "base/clock.h"
#include "base/spelling.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>

enum {
    SHORTEST_INTERVAL = 50 * NS_PER_US,
    DEEPEST_STACK = 1 << 16,
    SMALLEST_MAX_SIZE = 256 << 10,
    ALL_ROWS = INT32_MAX
};

struct option;

// `value` is NULL for a bare name. False if it is not one that the option accepts.
typedef bool option_reader(struct options *options, const struct option *option, char *value);

struct option {
    const char *name;
    option_reader *read; // NULL for an option that is known, but not built yet
    size_t member;
    int argument;
    const char *accepts;
};

#define MEMBER(type) (*(type *)((char *)options + option->member))

static bool read_constant(struct options *options, const struct option *option, char *value) {
    MEMBER(int) = option->argument;
    return !value;
}

static bool read_flag(struct options *options, const struct option *option, char *value) {
    MEMBER(bool) = option->argument;
    return !value;
}

static bool read_text(struct options *options, const struct option *option, char *value) {
    MEMBER(const char *) = value;
    return value && *value;
}

// Commands have no quoting, so asprof sends &, <, > and the comma as HTML's numbered entities.
static bool read_title(struct options *options, const struct option *option, char *value) {
    if (!value) return false;
    char *to = value;
    for (char *from = value, *end; *from; from++) {
        long code = from[0] == '&' && from[1] == '#' ? strtol(from + 2, &end, 10) : 0;
        bool is_entity = code >= ' ' && code <= '~' && *end == ';';
        *to++ = (char)(is_entity ? code : *from);
        if (is_entity) from = end;
    }
    *to = '\0';
    return read_text(options, option, value);
}

static bool read_quantity(struct options *options, const struct option *option, char *value) {
    return value && quantity_parse(value, option->argument, &MEMBER(int64_t));
}

static bool read_moment(struct options *options, const struct option *option, char *value) {
    return value && moment_parse(value, &MEMBER(struct moment));
}

static bool read_pattern(struct options *options, const struct option *option, char *value) {
    struct patterns *patterns = &MEMBER(struct patterns);
    if (!value || !*value || patterns->count == MOST_PATTERNS) return false;
    patterns->list[patterns->count++] = value;
    return true;
}

static bool read_rows(struct options *options, const struct option *option, char *value) {
    options->format = OUTPUT_TEXT;
    if (value && !read_quantity(options, option, value)) return false;
    if (!value || !MEMBER(int64_t) || MEMBER(int64_t) > ALL_ROWS) MEMBER(int64_t) = ALL_ROWS;
    return true;
}

// The index of a word in a list that ends in NULL, or -1.
static int choice_of(const char *value, const char *const *choices) {
    for (int i = 0; value && choices[i]; i++)
        if (strcasecmp(value, choices[i]) == 0) return i;
    return -1;
}

#define CHOICE(value, ...) choice_of(value, (const char *const[]){__VA_ARGS__, NULL})

static bool read_event(struct options *options, const struct option *option, char *value) {
    static const enum cpu_engine engines[] = {ENGINE_PERF, ENGINE_PERF, ENGINE_CTIMER, ENGINE_ITIMER};
    const char *event = option->argument && !value ? option->name : value;
    int choice = CHOICE(event, "cpu", "cpu-clock", "ctimer", "itimer");
    if (choice < 0) return false;
    options->event = event;
    options->engine = engines[choice];
    return true;
}

static bool read_interval(struct options *options, const struct option *option, char *value) {
    return read_quantity(options, option, value) && options->interval >= SHORTEST_INTERVAL &&
           options->interval <= 3600 * NS_PER_SECOND;
}

// Reads "N" or "N/M", and leaves `second` alone without an M.
static bool read_pair(char *value, int64_t *first, int64_t *second) {
    char *slash = value ? strchr(value, '/') : NULL;
    if (slash) *slash = '\0';
    bool valid = value && quantity_parse(value, QUANTITY_COUNT, first) &&
                 (!slash || quantity_parse(slash + 1, QUANTITY_COUNT, second));
    if (slash) *slash = '/';
    return valid;
}

static bool read_depth(struct options *options, const struct option *option UNUSED, char *value) {
    options->kept_depth = -1;
    if (!read_pair(value, &options->stack_depth, &options->kept_depth)) return false;
    if (options->kept_depth < 0) options->kept_depth = options->stack_depth;
    return options->kept_depth > 0 && options->kept_depth <= options->stack_depth &&
           options->stack_depth <= DEEPEST_STACK;
}

static bool read_signal(struct options *options, const struct option *option UNUSED, char *value) {
    // The JVM or the C library depend on the others, or they cannot be caught.
    static const int usable[] = {SIGUSR1, SIGALRM,  SIGSTKFLT, SIGURG, SIGVTALRM,
                                 SIGPROF, SIGWINCH, SIGIO,     SIGPWR};
    int64_t wall_signal;
    if (!read_pair(value, &options->signal, &wall_signal)) return false;
    for (size_t i = 0; i < COUNT_OF(usable); i++)
        if (options->signal == usable[i]) return true;
    return options->signal >= SIGRTMIN && options->signal <= SIGRTMAX;
}

static bool read_cstack(struct options *options, const struct option *option UNUSED, char *value) {
    static const enum native_frames modes[] = {
        NATIVE_BY_DWARF,         NATIVE_BY_DWARF, NATIVE_BY_DWARF_WITH_BASE,
        NATIVE_BY_FRAME_POINTER, NATIVE_HIDDEN,   NATIVE_HIDDEN};
    int choice = CHOICE(value, "dwarf", "vm", "vmx", "fp", "no", "none");
    if (choice < 0) return false;
    options->native_frames = modes[choice];
    options->cstack = value;
    return true;
}

static bool read_features(struct options *options, const struct option *option UNUSED, char *value) {
    options->native_frames = NATIVE_BY_DWARF_WITH_BASE;
    return CHOICE(value, "mixed") == 0;
}

static bool read_clock(struct options *options UNUSED, const struct option *option UNUSED, char *value) {
    return value && (*value == 'm' || *value == 'M');
}

// Names are copied when a method is first sampled, so they are always kept.
static bool read_method_cache(struct options *options UNUSED, const struct option *option UNUSED,
                              char *value) {
    return !value || quantity_parse(value, QUANTITY_COUNT, &(int64_t){0});
}

static bool read_jfr_options(struct options *options, const struct option *option, char *value) {
    options->format = OUTPUT_JFR;
    return CHOICE(value, "mem") == 0 || read_quantity(options, option, value);
}

static bool read_log_level(struct options *options, const struct option *option UNUSED, char *value) {
    int choice = CHOICE(value, "trace", "debug", "info", "warn", "error", "none");
    if (choice >= 0) options->log_level = (enum log_level)MAX(choice - 1, LOG_DEBUG);
    return choice >= 0;
}

static bool read_min_width(struct options *options, const struct option *option UNUSED, char *value) {
    // strtod would follow the program's locale.
    double scale = 1;
    bool in_fraction = false;
    options->min_width = 0;
    for (const char *digit = value; digit && *digit; digit++) {
        if (*digit == '.' && !in_fraction) {
            in_fraction = true;
        } else if (*digit >= '0' && *digit <= '9') {
            options->min_width = options->min_width * 10 + (*digit - '0');
            if (in_fraction) scale *= 10;
        } else {
            return false;
        }
    }
    options->min_width /= scale;
    return value && *value && options->min_width <= 100;
}

static bool read_label(struct options *options, const struct option *option UNUSED, char *value) {
    char *equals = value ? strchr(value, '=') : NULL;
    if (!equals || equals == value || equals - value > ASPROF_MAX_LABEL_LENGTH ||
        strlen(equals + 1) > ASPROF_MAX_LABEL_LENGTH || options->label_count == ASPROF_MAX_LABELS)
        return false;
    *equals = '\0';
    size_t index = 0;
    while (index < options->label_count && strcmp(options->labels[index].key, value) != 0) index++;
    options->labels[index] = (asprof_label){value, equals + 1};
    options->label_count = MAX(options->label_count, index + 1);
    return true;
}

static bool read_thread_label(struct options *options, const struct option *option UNUSED, char *value) {
    int choice = value ? CHOICE(value, "name", "pool") : 0;
    options->thread_label = choice ? THREAD_LABEL_POOL : THREAD_LABEL_NAME;
    return choice >= 0;
}

// clang-format off
#define AT(member) offsetof(struct options, member)
#define CONSTANT(name, member, constant) {name, read_constant, AT(member), constant, "no value"}
#define FLAG(name) {#name, read_flag, AT(name), true, "no value"}
#define SIZE(name, member) {name, read_quantity, AT(member), QUANTITY_BYTES, "a size such as 512k, 100m or 1g"}
#define DURATION(name, member) {name, read_quantity, AT(member), QUANTITY_DURATION, "a duration such as 30s, 5m or 1h"}
#define MOMENT(name) {#name, read_moment, AT(name), 0, "a duration such as 30s, 5m or 1h, or a time of day as hh:mm[:ss]"}
#define PATTERN(name) {#name, read_pattern, AT(name), 0, "a frame's name, with * at either end, up to 64 times"}
#define SPECIAL(name, read, accepts) {name, read, 0, 0, accepts}
#define NOT_YET(name) {name, NULL, 0, 0, NULL}

static const struct option known_options[] = {
    CONSTANT("start", action, ACTION_START),
    CONSTANT("resume", action, ACTION_RESUME),
    CONSTANT("stop", action, ACTION_STOP),
    CONSTANT("dump", action, ACTION_DUMP),
    CONSTANT("status", action, ACTION_STATUS),
    CONSTANT("metrics", action, ACTION_METRICS),
    CONSTANT("list", action, ACTION_LIST),
    CONSTANT("version", action, ACTION_VERSION),

    SPECIAL("event", read_event, "cpu, ctimer or itimer; Contrail has no other events yet"),
    {"cpu", read_event, 0, true, "no value"},
    {"interval", read_interval, AT(interval), QUANTITY_INTERVAL,
     "a whole number with ns, us, ms or s, from 50us to 3600s, such as 10ms"},
    SPECIAL("jstackdepth", read_depth, "N or N/M, with M up to N and N from 1 to 65536"),
    SPECIAL("cstack", read_cstack, "dwarf, vm, vmx, fp or no"),
    SPECIAL("features", read_features, "mixed; Contrail has no other features yet"),
    SPECIAL("signal", read_signal, "the number of a signal that the JVM leaves free: 10, 14, 16, 23, 26 to 30, or a real-time one"),
    SPECIAL("clock", read_clock, "monotonic; Contrail has no other clock"),
    SPECIAL("mcache", read_method_cache, "a number, or no value"),
    SIZE("memlimit", memory_limit),

    SPECIAL("label", read_label, "KEY=VALUE, up to 64 times, with at most 2048 bytes in each part"),
    {"labels", read_text, AT(labels_file), 0, "a file name"},
    SPECIAL("threadlabel", read_thread_label, "pool, or no value"),

    {"file", read_text, AT(file), 0, "a file name"},
    CONSTANT("jfr", format, OUTPUT_JFR),
    {"jfropts", read_jfr_options, AT(jfr_options), QUANTITY_COUNT, "mem, or a mask such as 0xf"},
    MOMENT(timeout),
    MOMENT(loop),
    SIZE("chunksize", chunk_size),
    DURATION("chunktime", chunk_time),
    SIZE("maxsize", max_size),
    DURATION("maxage", max_age),

    CONSTANT("collapsed", format, OUTPUT_COLLAPSED),
    CONSTANT("flamegraph", format, OUTPUT_FLAMEGRAPH),
    CONSTANT("tree", format, OUTPUT_TREE),
    CONSTANT("otlp", format, OUTPUT_OTLP),
    {"flat", read_rows, AT(flat), QUANTITY_COUNT, "a number of methods, or no value"},
    {"traces", read_rows, AT(traces), QUANTITY_COUNT, "a number of stacks, or no value"},
    {"samples", read_flag, AT(total), false, "no value"},
    FLAG(total), FLAG(threads), FLAG(simple), FLAG(dot), FLAG(norm), FLAG(sig), FLAG(ann), FLAG(lib),
    FLAG(reverse), FLAG(inverted), PATTERN(include), PATTERN(exclude),
    {"title", read_title, AT(title), 0, "a text"},
    SPECIAL("minwidth", read_min_width, "a percentage such as 0.5"),

    {"log", read_text, AT(log), 0, "a file name, stdout or stderr"},
    SPECIAL("loglevel", read_log_level, "debug, info, warn, error or none"),
    FLAG(quiet),

    NOT_YET("alloc"), NOT_YET("live"), NOT_YET("tlab"), NOT_YET("lock"), NOT_YET("nativelock"), NOT_YET("wall"),
    NOT_YET("nobatch"), NOT_YET("nativemem"), NOT_YET("nofree"), NOT_YET("trace"), NOT_YET("proc"), NOT_YET("all"),
    NOT_YET("jfrsync"), NOT_YET("ratelimit"), NOT_YET("sched"), NOT_YET("record-cpu"), NOT_YET("filter"),
    NOT_YET("alluser"), NOT_YET("target-cpu"), NOT_YET("fdtransfer"), NOT_YET("begin"), NOT_YET("end"),
    NOT_YET("ttsp"), NOT_YET("nostop"), NOT_YET("threadfilter"), NOT_YET("collector"), NOT_YET("pyroscope"),
    NOT_YET("service"), NOT_YET("upload"), NOT_YET("spool"),
};
// clang-format on

static const struct option *nearest_option(const char *name) {
    const struct option *nearest = known_options;
    for (const struct option *option = known_options; option < known_options + COUNT_OF(known_options);
         option++)
        if (strcasecmp(name, option->name) == 0) return option;
    for (const struct option *option = known_options; option < known_options + COUNT_OF(known_options);
         option++)
        if (spelling_distance(name, option->name) < spelling_distance(name, nearest->name)) nearest = option;
    return nearest;
}

static int read_item(struct options *options, char *name, struct error *error) {
    char *value = strchr(name, '=');
    if (value) *value++ = '\0';
    const struct option *option = nearest_option(name);
    if (strcasecmp(name, option->name) != 0) {
        buffer_printf(&options->warnings, "Unknown argument: %s. The nearest known name is %s\n", name,
                      option->name);
        return 0;
    }
    if (!option->read)
        return fail(error, ENOTSUP,
                    "Contrail does not have the option %s yet. Remove it; CPU sampling works without it",
                    option->name);
    const char *earlier_event = options->event;
    if (!option->read(options, option, value))
        return fail(error, EINVAL, "Invalid %s%s%.200s: %s takes %s", name, value ? "=" : "",
                    value ? value : "", option->name, option->accepts);
    return option->read == read_event && earlier_event ? fail(error, EINVAL, "Duplicate event argument") : 0;
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

static int choose_format(struct options *options, struct error *error) {
    if (options->format || !options->file) return 0;
    if (has_extension(options->file, "svg"))
        return fail(error, EINVAL, "Invalid file=%s: there is no SVG output. Use .html", options->file);
    if (has_extension(options->file, "jfr")) {
        options->format = OUTPUT_JFR;
    } else if (has_extension(options->file, "html")) {
        options->format = OUTPUT_FLAMEGRAPH;
    } else if (has_extension(options->file, "collapsed") || has_extension(options->file, "folded")) {
        options->format = OUTPUT_COLLAPSED;
    } else {
        options->format = OUTPUT_TEXT;
        options->traces = 100;
        options->flat = 200;
    }
    return 0;
}

static int check_start(struct options *options, struct error *error) {
    if (options->format == OUTPUT_JFR && !options->file)
        return fail(error, EINVAL, "Flight Recorder output file is not specified");
    if (options->loop.is_set && !options->file)
        return fail(error, EINVAL, "loop needs a file to write, such as file=profile-%%t.jfr");
    if (options->labels_file && (options->max_age || options->max_size))
        return fail(error, EINVAL,
                    "labels would grow without limit beside maxage or maxsize. Leave it out, and "
                    "make the file afterwards with jfrconv -o labels");
    if (options->max_size && options->max_size < SMALLEST_MAX_SIZE)
        return fail(error, EINVAL, "Invalid maxsize=%d: maxsize takes a size of at least 256k",
                    (int)options->max_size);
    if (options->loop.is_set && !options->loop.is_time_of_day && options->loop.ns < 10 * NS_PER_MS)
        return fail(error, EINVAL, "Invalid loop: it takes a duration of at least 10ms");
    if (options->engine == ENGINE_ITIMER && options->signal != SIGPROF)
        return fail(error, EINVAL, "Invalid signal=%d: itimer can only use SIGPROF. Use event=ctimer",
                    (int)options->signal);
    if (!options->event) {
        options->event = "cpu";
        options->engine = ENGINE_PERF;
    }
    return 0;
}

int options_parse(struct options *options, const char *command, struct error *error) {
    *options = (struct options){
        .text = strdup(command ? command : ""),
        .interval = 10 * NS_PER_MS,
        .signal = SIGPROF,
        .stack_depth = 2048,
        .kept_depth = 2048,
        .cstack = "dwarf",
        .chunk_size = 100 << 20,
        .chunk_time = 3600 * NS_PER_SECOND,
        .log_level = LOG_INFO,
    };
    if (!options->text) return fail(error, ENOMEM, "Out of memory");
    int result = 0;
    struct error later_error;
    char *rest;
    for (char *item = strtok_r(options->text, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        int item_result = read_item(options, item, result ? &later_error : error);
        if (!result) result = item_result;
    }
    if (!result) result = choose_format(options, error);
    if (!options->action && options->format) options->action = ACTION_DUMP;
    bool starts = options->action == ACTION_START || options->action == ACTION_RESUME;
    return result || !starts ? result : check_start(options, error);
}

void options_free(struct options *options) {
    free(options->text);
    buffer_free(&options->warnings);
    *options = (struct options){0};
}
