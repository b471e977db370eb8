#include "agent/recorder/output.h"

#include "agent/file_pattern.h"
#include "agent/recorder/output_file.h"
#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SMALLEST_CHUNK = 256 << 10,
    LARGEST_CHUNK = 1 << 30,
    TEMPORARY_CHUNK = 4 << 20,
    TEMPORARY_BYTES = 32 << 20,
    CHUNKS_IN_THE_PAST = 8, // that maxsize, maxage and spoolsize keep, about
};

static bool is_jfr(const struct options *options) {
    return options->format == OUTPUT_JFR;
}

static bool keeps_only_the_recent(const struct options *options) {
    return options->max_age || options->max_size;
}

static int expand(const struct output *output, const char *option, const char *pattern, char **path,
                  struct error *error) {
    *path = NULL;
    int result = pattern ? file_pattern_expand(option, pattern, output->sequence, path, error) : 0;
    if (!*path || !output->continuations || file_pattern_varies(pattern)) return result;
    char *plain = *path;
    if (asprintf(path, "%s.%u", plain, output->continuations) < 0) *path = NULL;
    free(plain);
    return *path ? 0 : fail(error, ENOMEM, "Out of memory");
}

static void count_sequence(struct output *output, const char *pattern) {
    output->sequence += pattern && strstr(pattern, "%n");
}

// Without blocking, since a pipe may have no reader.
static int open_for_report(const char *path, int flags, struct error *error) {
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags, 0666);
    if (fd < 0) return refuse_output_file("file", path, errno, strerror(errno), error);
    fcntl(fd, F_SETFL, 0);
    return fd;
}

static int open_labels(const struct output *output, const struct options *options, bool truncate,
                       struct labels_file *labels, struct error *error) {
    char *path;
    int result = expand(output, "labels", options->labels_file, &path, error);
    int fd = result ? result : open_output_file("labels", path, truncate, error);
    if (fd >= 0) {
        lseek(fd, 0, SEEK_END);
        labels->fd = own_file_adopt(fd, &labels->identity);
        labels->path = realpath(path, NULL);
    }
    free(path);
    return MIN(fd, 0);
}

static void close_labels(struct labels_file *labels) {
    if (labels->fd >= 0 && own_file_is_held(labels->fd, &labels->identity, NULL))
        close_output_file(labels->fd);
    free(labels->path);
    *labels = (struct labels_file){.fd = -1};
}

// A report is written at the end, but a file that cannot be is refused at the start.
static int check_report_file(char **path, struct error *error) {
    int fd = open_for_report(*path, 0, error);
    if (fd < 0) return fd;
    close(fd);
    // The program may change its directory.
    char *absolute = **path == '/' ? NULL : realpath(*path, NULL);
    if (absolute) free(*path);
    if (absolute) *path = absolute;
    return 0;
}

int output_open(struct output *output, const struct options *options, struct jfr_time now,
                struct error *error) {
    struct output next = NO_OUTPUT;
    int result = expand(output, "file", options->file, &next.path, error);
    if (!result && options->labels_file) result = open_labels(output, options, true, &next.labels, error);
    if (!result && next.path && !is_jfr(options)) result = check_report_file(&next.path, error);
    if (!result) result = archive_create(&next.archive, is_jfr(options) ? next.path : NULL, now, error);
    if (result) {
        close_labels(&next.labels);
        free(next.path);
        return result;
    }
    next.options = options;
    next.sequence = output->sequence;
    next.continuations = output->continuations;
    count_sequence(&next, options->file);
    archive_free(&output->archive);
    reports_reset(&output->reports);
    free(output->path);
    *output = next;
    return 0;
}

// Whether a request names the file that the start named.
static bool output_is_named_by(const struct output *output, const struct options *request) {
    const char *pattern = output->options->file;
    return request->file && pattern &&
           (strcmp(request->file, pattern) == 0 || archive_is_at(&output->archive, request->file));
}

int output_resume(struct output *output, const struct options *options, struct jfr_time now,
                  struct error *error) {
    bool is_same =
        output->options && (is_jfr(options) ? output->archive.path && output_is_named_by(output, options)
                                            : !output->archive.path);
    if (is_same && output->archive.foreign_size)
        return fail(error, EINVAL, "A recording with jfrsync cannot be resumed. Start one in another file");
    // With the old file gone, there is nothing to keep.
    if (!is_same || archive_reopen(&output->archive, error) != 0)
        return output_open(output, options, now, error);

    char *path;
    int result = expand(output, "file", is_jfr(options) ? NULL : options->file, &path, error);
    if (!result && path) result = check_report_file(&path, error);
    if (!result && options->labels_file) result = open_labels(output, options, false, &output->labels, error);
    if (!result && (result = archive_begin_chunk(&output->archive, now)))
        fail(error, -result, "Could not add to the last recording: %s. Start a new one", strerror(-result));
    if (result) {
        output_close(output, &(struct error){0});
        free(path);
        return result;
    }
    if (!is_jfr(options)) {
        free(output->path);
        output->path = path;
    }
    output->options = options;
    return 0;
}

int output_write_labels(struct output *output, const struct buffer *entries, struct error *error) {
    struct labels_file *labels = &output->labels;
    if (labels->fd < 0 || (!entries->size && !entries->failed)) return 0;
    own_file_recover(&labels->fd, &labels->identity, labels->path, NULL); // or else the write fails
    off_t end = lseek(labels->fd, 0, SEEK_CUR);
    int result = entries->failed ? -ENOMEM
                 : end + (int64_t)entries->size > file_size_limit()
                     ? -EFBIG
                     : own_file_write(labels->fd, entries->data, entries->size);
    if (!result) return 0;
    // Half an entry would spoil the whole message.
    bool is_whole = ftruncate(labels->fd, end) == 0;
    return fail(error, -result, "Could not write labels=%s: %s%s", output->options->labels_file,
                strerror(-result), is_whole ? "" : ", and its end may be damaged");
}

int64_t output_chunk_size(const struct output *output) {
    const struct options *options = output->options;
    int64_t size = options->chunk_size ? MAX(options->chunk_size, SMALLEST_CHUNK) : LARGEST_CHUNK;
    if (!is_jfr(options)) size = MIN(size, TEMPORARY_CHUNK);
    if (options->max_size) size = MIN(size, options->max_size / CHUNKS_IN_THE_PAST);
    if (options->fleet.is_on) size = MIN(size, options->fleet.spool_size / CHUNKS_IN_THE_PAST);
    return MIN(size, LARGEST_CHUNK);
}

int64_t output_chunk_time(const struct output *output) {
    const struct options *options = output->options;
    int64_t time = options->chunk_time ? MAX(options->chunk_time, 5 * NS_PER_SECOND) : INT64_MAX;
    if (!options->max_age || options->fleet.sets_max_age) return time;
    return MIN(time, MAX(options->max_age / CHUNKS_IN_THE_PAST, NS_PER_SECOND / 4));
}

int output_prune(struct output *output, int64_t ticks, bool exactly, struct error *error) {
    const struct options *options = output->options;
    struct archive *archive = &output->archive;
    bool forgets = keeps_only_the_recent(options);
    if (!forgets && is_jfr(options)) return 0;
    int64_t most_bytes = options->max_size ? options->max_size : forgets ? INT64_MAX : TEMPORARY_BYTES;
    size_t count =
        archive_count_expired(archive, options->max_age ? ticks - options->max_age : INT64_MIN, most_bytes);
    if (!count || (!exactly && archive_chunk(archive, count)->start < archive->file.end / 3)) return 0;

    int result = forgets ? 0 : reports_fold(&output->reports, archive, count, error);
    if (result) return result;
    size_t before = archive_chunk_count(archive);
    result = archive_drop_oldest(archive, count);
    if (result)
        return fail(error, -result, "Could not drop the oldest chunks, which needs a new file beside %s: %s",
                    archive->path ? archive->path : "the temporary one", strerror(-result));
    if (forgets) {
        reports_reset(&output->reports);
        output->has_forgotten = true;
    } else {
        output->reports.folded -= before - archive_chunk_count(archive);
        output->has_lost_chunks = true;
    }
    return 0;
}

int output_close(struct output *output, struct error *error) {
    close_labels(&output->labels);
    int result = archive_close(&output->archive);
    return result
               ? fail(error, -result, "Could not cut the free space off the recording: %s", strerror(-result))
               : 0;
}

static int write_text_file(const char *path, const struct buffer *text, struct error *error) {
    if (text->failed) return fail(error, ENOMEM, "Out of memory");
    int fd = open_for_report(path, O_TRUNC, error);
    if (fd < 0) return fd;
    int result =
        (int64_t)text->size > file_size_limit() ? -EFBIG : own_file_write(fd, text->data, text->size);
    close(fd);
    return result ? fail(error, -result, "Could not write %s: %s. Dump it to another place", path,
                         strerror(-result))
                  : 0;
}

static int make_report(struct output *output, const struct options *options, struct buffer *text,
                       struct error *error) {
    int result = archive_reopen(&output->archive, error);
    if (!result)
        result =
            reports_fold(&output->reports, &output->archive, archive_chunk_count(&output->archive), error);
    return result ? result : reports_write(&output->reports, output->options, options, text, error);
}

int output_write_final(struct output *output, struct error *error) {
    const struct options *options = output->options;
    if (is_jfr(options) || !options->format) return 0;
    struct buffer text = {0};
    int result = make_report(output, options, &text, error);
    if (!result && output->path) result = write_text_file(output->path, &text, error);
    if (!result && !output->path) log_reply(text.data, text.size);
    buffer_free(&text);
    return result;
}

// The file that a request names, or NULL.
static int path_of(struct output *output, const struct options *request, char **path, struct error *error) {
    if (output->options && output_is_named_by(output, request) && !is_jfr(output->options))
        return (*path = strdup(output->path)) ? 0 : fail(error, ENOMEM, "Out of memory");
    int result = expand(output, "file", request->file, path, error);
    count_sequence(output, request->file);
    if (result || !*path || !archive_is_at(&output->archive, *path) || output->archive.file.fd < 0)
        return result;
    return fail(error, EINVAL, "Could not open output file %s: it is the recording itself. Name another file",
                *path);
}

int output_deliver(struct output *output, const struct options *request, const struct buffer *text,
                   struct reply *reply) {
    char *path = NULL;
    int result = path_of(output, request, &path, &reply->error);
    if (!result && path) result = write_text_file(path, text, &reply->error);
    if (!result && !path) buffer_put(&reply->output, text->data, text->size);
    reply->went_to_file = path != NULL;
    free(path);
    return result;
}

static int dump_jfr(struct output *output, const struct options *request, struct reply *reply) {
    reply->went_to_file = true;
    if (output->archive.path && (!request->file || output_is_named_by(output, request))) return 0;
    if (!request->file) return fail(&reply->error, EINVAL, "Flight Recorder output file is not specified");
    char *path = NULL;
    int result = archive_reopen(&output->archive, &reply->error);
    if (!result) result = path_of(output, request, &path, &reply->error);
    if (!result) result = archive_copy(&output->archive, path, &reply->error);
    if (!result && output->has_lost_chunks)
        log_message(LOG_WARN,
                    "%s has only the last %d MiB of the recording. Start with file=NAME.jfr to keep it all",
                    path, TEMPORARY_BYTES >> 20);
    free(path);
    return result;
}

int output_dump(struct output *output, const struct options *request, struct reply *reply) {
    bool was_closed = output->archive.file.fd < 0;
    if (output->has_forgotten && output->options->fleet.sets_max_age)
        log_message(LOG_WARN, "This has only the last few uploads, as the rest went to the spool. Start with "
                              "maxage or file to keep more");
    struct buffer text = {0};
    int result;
    if (is_jfr(request)) {
        result = dump_jfr(output, request, reply);
    } else {
        result = make_report(output, request, &text, &reply->error);
        if (!result) result = output_deliver(output, request, &text, reply);
    }
    if (was_closed) archive_close(&output->archive);
    buffer_free(&text);
    return result;
}
