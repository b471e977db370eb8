#include "agent/recorder/spooler.h"

#include "agent/recorder/sender.h"
#include "base/clock.h"
#include "base/hash.h"
#include "fleet/spool.h"
#include "native/descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

struct open_file {
    struct held_fd held; // none if there is no file
    struct spool_file entry;
    struct jfr_file jfr;
    bool is_cut; // a commit has failed, and later ones may need its constants
};

#define NO_FILE                                                                                              \
    { .held = NO_HELD_FD }

static struct {
    const struct fleet_options *options; // NULL without a spool
    char path[PATH_MAX];
    uint32_t writer;
    struct open_file file;
    struct jfr_batch batch;
    struct sender sender;
    struct spool_counts counts;
    uint64_t restarts;
} spooler = {.file = NO_FILE, .sender = NO_SENDER};

// An outage may last for weeks, so the log gets only the 1st, 2nd, 4th, 8th... time.
static bool should_log(uint64_t before, uint64_t now) {
    return (before ^ now) > before;
}

static void count_dropped(uint64_t count, const char *cause) {
    uint64_t before = FETCH_ADD(spooler.counts.dropped, count);
    if (should_log(before, before + count))
        log_message(LOG_WARN, "%s. Recordings dropped so far: %" PRIu64, cause, before + count);
}

static void count_unwritten(int result) {
    struct error cause;
    fail(&cause, 0, "Could not write to the spool %s: %s", spooler.path, strerror(-result));
    count_dropped(1, cause.text);
}

// The next start of the same service finds what this one has left, and no other tenant's sender does.
static void name_default_spool(char path[PATH_MAX], const struct fleet_options *options) {
    const char *const parts[] = {backend_name(options->backend),
                                 options->url,
                                 options->service,
                                 variable("OTEL_EXPORTER_OTLP_ENDPOINT"),
                                 variable("OTEL_EXPORTER_OTLP_HEADERS"),
                                 variable("OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT"),
                                 variable("OTEL_EXPORTER_OTLP_PROFILES_HEADERS"),
                                 variable("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE"),
                                 variable("OTEL_EXPORTER_OTLP_PROFILES_CLIENT_CERTIFICATE"),
                                 variable("PYROSCOPE_SERVER_ADDRESS"),
                                 variable("PYROSCOPE_TENANT_ID"),
                                 variable("PYROSCOPE_BASIC_AUTH_USER"),
                                 variable("PYROSCOPE_AUTH_TOKEN"),
                                 variable("PYROSCOPE_HTTP_HEADERS")};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = parts[i] ? hash_bytes(hash, parts[i], strlen(parts[i])) : hash_word(hash, i);
    for (size_t i = 0; i < options->dropped_labels.count; i++)
        hash = hash_bytes(hash, options->dropped_labels.list[i], strlen(options->dropped_labels.list[i]));
    const char *temporary = variable("TMPDIR");
    if (!temporary || access(temporary, W_OK | X_OK) != 0) temporary = "/tmp";
    snprintf(path, PATH_MAX, "%s/" DEFAULT_SPOOL_PREFIX "%u-%08" PRIx32, temporary, geteuid(),
             (uint32_t)hash);
}

static int make_folder(const struct fleet_options *options, struct error *error) {
    char usual[PATH_MAX];
    if (!options->spool) name_default_spool(usual, options);
    const char *path = options->spool ? options->spool : usual;
    int folder = OPENED_ASIDE(spool_open_to_write(path, error));
    if (folder < 0) return folder;
    close(folder);
    // The program may change its directory.
    if (realpath(path, spooler.path)) return 0;
    return fail(error, EIO, "Could not find the spool %s again: %s", path, strerror(errno));
}

static int start_sender(const struct fleet_options *options, const struct libraries *libraries,
                        struct error *error) {
    int result = sender_prepare(&spooler.sender, libraries, error);
    if (!result) result = sender_start(&spooler.sender, options, spooler.path, spooler.writer, error);
    return result ? result : sender_await(&spooler.sender, error);
}

int spooler_open(const struct options *options, const struct libraries *libraries, struct error *error) {
    const struct fleet_options *fleet = &options->fleet;
    if (!fleet->is_on) return 0;
    // Not the pid, which the containers that share a folder may all have.
    spooler.writer = (uint32_t)hash_word(hash_word(0, getpid()), clock_ns(CLOCK_REALTIME)) | 1;
    int result = make_folder(fleet, error);
    if (!result && fleet->backend) result = start_sender(fleet, libraries, error);
    if (result) return result;
    spooler.options = fleet;
    spooler.counts = (struct spool_counts){0};
    spooler.restarts = 0;
    if (fleet->backend && !options->quiet)
        log_message(LOG_INFO, "Profiles go to %s, through %s", spooler.sender.destination, spooler.path);
    return 0;
}

// The folder is looked up each time, since a cleaner of /tmp may have removed it.
static void open_file(struct open_file *file, struct jfr_time started) {
    *file = (struct open_file){
        .held = NO_HELD_FD, .entry = {.time = started.epoch_ns, .writer = spooler.writer, .is_open = true}};
    struct error error;
    int folder = OPENED_ASIDE(spool_open_to_write(spooler.path, &error));
    if (folder < 0) {
        count_dropped(1, error.text);
        return;
    }
    int result = OPENED_ASIDE(spool_create(folder, &file->entry));
    if (result >= 0) {
        file->held = held_fd_take(result);
        file->jfr.fd = file->held.fd;
        result = jfr_file_begin_chunk(&file->jfr, started);
        if (result) spool_remove(folder, &file->entry);
    }
    close(folder);
    if (!result) return;
    held_fd_close(&file->held);
    count_unwritten(result);
}

static void make_room(int folder) {
    descriptors_begin_open();
    int removed = spool_trim(folder, spooler.options->spool_size);
    descriptors_end_section();
    if (!removed) return;
    struct error cause;
    fail(&cause, 0, "The spool %s is full, so its oldest recordings go. Check the sender, or raise spoolsize",
         spooler.path);
    count_dropped(removed, cause.text);
}

static void finish_file(struct open_file *file) {
    if (file->held.fd < 0) return;
    bool is_ours = held_fd_is_ours(&file->held);
    if (is_ours) jfr_file_trim(&file->jfr); // it is whole with its free space too
    int folder = OPENED_ASIDE(spool_open_to_write(spooler.path, &(struct error){0}));
    int result = folder < 0 ? folder : spool_finish(folder, &file->entry, 0);
    if (is_ours)
        flock(file->held.fd, LOCK_UN); // a child that is being forked may have a copy of the descriptor
    held_fd_close(&file->held);
    if (result && !file->is_cut) count_unwritten(result);
    if (!result) FETCH_ADD(spooler.counts.written, 1);
    if (folder < 0) return;
    make_room(folder);
    close(folder);
}

static void keep_sender_running(void) {
    if (!spooler.options->backend || spooler.sender.socket.fd >= 0) return;
    struct error error = {"asprof push has ended, and is started again"};
    sender_start(&spooler.sender, spooler.options, spooler.path, spooler.writer, &error);
    spooler.restarts++;
    if (should_log(spooler.restarts - 1, spooler.restarts)) log_message(LOG_WARN, "%s", error.text);
}

void spooler_begin_file(struct jfr_time started) {
    if (!spooler.options) return;
    // In this order, a sender that waits for the agent's end always sees an open file.
    struct open_file last = spooler.file;
    open_file(&spooler.file, started);
    finish_file(&last);
    keep_sender_running();
}

static void copy_buffer(struct buffer *to, const struct buffer *from) {
    to->size = 0;
    buffer_put(to, from->data, from->size);
    to->failed |= from->failed;
}

void spooler_commit(const struct jfr_batch *batch, int64_t ticks) {
    if (!spooler.options) return;
    sender_listen(&spooler.sender);
    if (spooler.file.held.fd < 0 || spooler.file.is_cut) return;
    // A commit uses its batch up.
    copy_buffer(&spooler.batch.events, &batch->events);
    for (int pool = 0; pool < JFR_POOL_END; pool++) {
        copy_buffer(&spooler.batch.pools[pool].entries, &batch->pools[pool].entries);
        spooler.batch.pools[pool].count = batch->pools[pool].count;
    }
    int result = held_fd_is_ours(&spooler.file.held)
                     ? jfr_file_commit(&spooler.file.jfr, &spooler.batch, ticks)
                     : -EBADF;
    if (!result) return;
    spooler.file.is_cut = true;
    jfr_batch_free(&spooler.batch);
    count_unwritten(result);
}

void spooler_close(void) {
    if (!spooler.options) return;
    finish_file(&spooler.file);
    sender_release(&spooler.sender);
    jfr_batch_free(&spooler.batch);
    spooler.options = NULL;
}

void spooler_abandon(void) {
    held_fd_close(&spooler.file.held);
    held_fd_close(&spooler.sender.socket);
}

struct spool_counts spooler_counts(void) {
    return (struct spool_counts){LOAD_RELAXED(spooler.counts.written), LOAD_RELAXED(spooler.counts.dropped)};
}

void spooler_put_status(struct buffer *out) {
    if (!spooler.options) return;
    struct spool_counts counts = spooler_counts();
    buffer_printf(out, "Spool: %s, with %" PRIu64 " recordings written and %" PRIu64 " dropped\n",
                  spooler.path, counts.written, counts.dropped);
    if (!spooler.options->backend) return;
    pid_t pid = LOAD_RELAXED(spooler.sender.pid);
    if (pid)
        buffer_printf(out, "Sender: pid %d, to %s\n", pid, spooler.sender.destination);
    else
        buffer_put_text(out, "Sender: starting again\n");
}
