#include "asprof/push/push.h"

#include "asprof/push/abandoned.h"
#include "asprof/push/delivery.h"
#include "asprof/push/shutdown.h"
#include "base/clock.h"
#include "base/exit_codes.h"
#include "fleet/spool.h"
#include "input/input.h"
#include "profile/model/kinds.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t POLL_INTERVAL = 500 * NS_PER_MS, SHUTDOWN_POLL_INTERVAL = 50 * NS_PER_MS;

static void log_delivery(const struct sender *sender, const char *path) {
    struct buffer size = {0};
    unit_put_amount(&size, UNIT_BYTES, sender->bytes);
    if (sender->requests)
        push_log(PACKET_INFO, "Sent %s to %s: %s in %" PRIu64 " request%s", path,
                 (const char *)sender->endpoint.shown.data, buffer_text(&size), sender->requests,
                 sender->requests == 1 ? "" : "s");
    else
        push_log(PACKET_INFO, "%s has no samples, so there is nothing to send", path);
    buffer_free(&size);
}

static enum outcome push_file(struct sender *sender, const char *path) {
    struct error error;
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISDIR(status.st_mode)
                 ? fail(&error, EISDIR,
                        "%s is a folder. Name its recordings, or if an agent fills it, use --spool", path)
                 : input_open(path, &error);
    if (fd < 0) {
        push_log(PACKET_WARNING, "Not sent: %s", error.text);
        return LOST;
    }
    sender->requests = sender->bytes = 0;
    enum outcome outcome = deliver(sender, &(struct upload){.fd = fd, .name = path});
    close(fd);
    if (outcome == KEPT) push_log(PACKET_ERROR, "Gave up on %s", path);
    if (outcome == DELIVERED) log_delivery(sender, path);
    return outcome;
}

static bool push_files(struct sender *sender) {
    const char *const *paths = (const char *const *)sender->settings->files.data;
    size_t count = sender->settings->files.size / sizeof *paths;
    bool is_complete = true;
    for (size_t i = 0; i < count; i++) {
        enum outcome outcome = push_file(sender, paths[i]);
        is_complete &= outcome == DELIVERED;
        if (outcome != POSTPONED) continue;
        push_log(PACKET_ERROR, "Gave up on %s%s", paths[i],
                 i + 1 < count ? ", and on the files after it" : "");
        break;
    }
    return is_complete;
}

struct spooled {
    struct upload upload; // first, so that a pointer to it is one to this
    int folder;
    struct spool_file file;
};

static void save_progress_in_name(struct upload *upload) {
    struct spooled *spooled = (struct spooled *)upload;
    spool_finish(spooled->folder, &spooled->file, upload->rows_sent);
}

// Its agent was killed before the first write.
static bool is_empty(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && !status.st_size;
}

struct round {
    bool has_lost, has_given_up;
    bool awaits_writer, has_kept;
    // The times of files whose sending has met a server error: the newest, and the one that was tried last.
    int64_t newest_kept, last_kept;
};

// A file that could be sent but not removed would arrive again and again.
static int take_over(int folder, struct spool_file *file) {
    if (faccessat(folder, ".", W_OK, 0) != 0) return -errno;
    // A file that is still named .open lost its agent. Renaming it lets the spool's trimming remove it.
    return spool_finish(folder, file, file->rows_sent);
}

// Returns whether the file is kept for another try.
static bool push_spooled(struct sender *sender, int folder, struct spool_file file, struct round *round) {
    uint32_t agent = sender->settings->agent;
    struct spool_name name = spool_name(&file);
    int fd = spool_claim(folder, &file);
    if (fd == -EWOULDBLOCK || fd == -ENOENT) {
        // This can be a finished file too, since its agent holds the lock briefly after the rename.
        round->awaits_writer |= !agent || file.writer == agent;
        return false;
    }
    int result = fd < 0 ? fd : take_over(folder, &file);
    struct spooled spooled = {{fd, name.text, file.rows_sent, save_progress_in_name}, folder, file};
    enum outcome outcome = result ? LOST : is_empty(fd) ? DELIVERED : deliver(sender, &spooled.upload);
    if (!result && (outcome == DELIVERED || outcome == LOST)) spool_remove(folder, &spooled.file);
    if (result && result != -ENOENT)
        push_log_throttled(&sender->file_errors, "",
                           "Could not take %s from the spool: %s. It must be writable for this user",
                           name.text, strerror(-result));
    if (fd >= 0) close(fd);
    round->has_lost |= outcome == LOST;
    round->has_given_up = outcome == POSTPONED;
    malloc_trim(0); // it lives as long as the program, and mostly sleeps
    round->has_kept |= outcome == KEPT;
    return outcome == KEPT;
}

// A file that causes server errors must not block newer ones. So new files go first, and the failed ones are
// then retried in rotation until one fails again.
static void push_listed(struct sender *sender, int folder, const struct spool_file *files, int count,
                        struct round *round) {
    int old_count = 0, turn = 0;
    while (old_count < count && files[old_count].time <= round->newest_kept) old_count++;
    while (turn < old_count && files[turn].time <= round->last_kept) turn++;
    for (int i = old_count; i < count && !round->has_given_up; i++)
        if (push_spooled(sender, folder, files[i], round)) round->newest_kept = files[i].time;
    for (int i = 0; i < old_count && !round->has_given_up; i++) {
        const struct spool_file *file = &files[(turn + i) % old_count];
        if (!push_spooled(sender, folder, *file, round)) continue;
        round->last_kept = file->time;
        break;
    }
}

static void push_round(struct sender *sender, struct round *round) {
    struct warning_throttle *errors = &sender->spool_errors;
    struct error error;
    const char *path = sender->settings->spool;
    int folder = spool_open_to_send(path, &error);
    if (folder == -ENOENT && !errors->count && !sender->settings->agent)
        push_log_throttled(errors, "", "Waiting for an agent to make the spool %s", path);
    else if (folder < 0 && folder != -ENOENT)
        push_log_throttled(errors, error.text, "%s", error.text);
    round->has_lost |= folder < 0 && folder != -ENOENT;
    if (folder < 0) return;
    struct buffer files = {0};
    int count = spool_list(folder, &files);
    if (count < 0 && count != -ENOENT) {
        push_log_throttled(errors, strerror(-count), "Could not read the spool %s: %s", path,
                           strerror(-count));
        round->has_lost = true;
    }
    if (count > 0) push_listed(sender, folder, (const struct spool_file *)files.data, count, round);
    buffer_free(&files);
    close(folder);
}

static bool follow_spool(struct sender *sender) {
    struct round round = {0};
    for (;;) {
        bool is_shutting_down = shutdown_is_requested(),
             is_last = shutdown_is_overdue() || !shutdown_time_left();
        round.awaits_writer = round.has_kept = false;
        push_round(sender, &round);
        if (round.has_given_up || is_last || (is_shutting_down && !round.awaits_writer && !round.has_kept))
            break;
        if (shutdown_is_requested() == is_shutting_down)
            sleep_until_shutdown(is_shutting_down ? SHUTDOWN_POLL_INTERVAL : POLL_INTERVAL);
    }
    round.has_given_up |= round.has_kept;
    if (round.has_given_up)
        push_log(PACKET_WARNING, "Gave up on %s. The rest waits in %s for the next sender",
                 (const char *)sender->endpoint.shown.data, sender->settings->spool);
    else if (round.awaits_writer)
        push_log(PACKET_WARNING, "A recording in %s is still in use, and waits for the next sender",
                 sender->settings->spool);
    return !round.has_lost && !round.has_given_up && !round.awaits_writer;
}

static int prepare(struct sender *sender, struct settings *settings, struct error *error) {
    if (endpoint_read(&sender->endpoint, settings, error)) return EXIT_BAD_OPTIONS;
    if (!(sender->http = http_open(&sender->endpoint, error))) return EXIT_FAILURE;
    const char *destination = (const char *)sender->endpoint.shown.data;
    // An agent has put what the variables say into its recordings.
    if (settings->agent) {
        push_log(PACKET_READY, "%s", destination);
        if (settings->spool) remove_abandoned_spools(settings->spool);
        return 0;
    }
    struct buffer warnings = {0};
    identity_from_variables(settings->backend, &settings->labels, &warnings);
    fputs(buffer_text(&warnings), stderr);
    buffer_free(&warnings);
    if (settings->spool) push_log(PACKET_INFO, "Sending %s to %s", settings->spool, destination);
    return 0;
}

static int run(struct settings *settings) {
    struct sender sender = {.settings = settings};
    struct error error;
    if (settings->agent) messages_go_to_agent(settings->spool);
    int code = settings->agent && detach_from_program(&error) ? EXIT_FAILURE : 0;
    shutdown_init(settings);
    if (!code) code = prepare(&sender, settings, &error);
    if (code)
        push_log(PACKET_ERROR, "%s", error.text);
    else if (!(settings->spool ? follow_spool : push_files)(&sender))
        code = EXIT_FAILURE;
    http_close(sender.http);
    endpoint_free(&sender.endpoint);
    return code;
}

int push_main(char **arguments) {
    struct settings settings;
    struct error error;
    int code = settings_parse(&settings, arguments, &error) ? EXIT_BAD_OPTIONS : 0;
    if (code)
        fprintf(stderr, "%s\n", error.text);
    else if (settings.wants_help)
        settings_print_help(stdout);
    else
        code = run(&settings);
    settings_free(&settings);
    return code;
}
