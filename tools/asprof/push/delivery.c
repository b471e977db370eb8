#include "delivery.h"

#include "answer.h"
#include "base/clock.h"
#include "base/random.h"
#include "batch.h"
#include "life.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

enum { FEW_TRIES = 4, REFUSALS_TO_GIVE_UP = 2 };
static const int64_t FIRST_PAUSE = 500 * NS_PER_MS, LONGEST_PAUSE = 30 * NS_PER_SECOND,
                     LONGEST_PAUSE_AT_END = 5 * NS_PER_SECOND;

static const struct limits {
    size_t bytes, rows;
} LIMITS[] = {
    // A collector may pass a request on by gRPC, which takes 4 MiB.
    [BACKEND_COLLECTOR] = {3 << 20, 100000},
    // Pyroscope takes 4 MiB too, but anything over its burst of 2 MB gets 429 for ever.
    [BACKEND_PYROSCOPE] = {1 << 20, 16000},
};

static const char *shown(const struct courier *courier) {
    return (const char *)courier->endpoint.shown.data;
}

static bool compress_in_place(struct buffer *bytes) {
    enum { GZIP_FORMAT = 15 + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = bytes->data, .avail_in = bytes->size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_FORMAT, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY))
        return false;
    struct buffer packed = {0};
    stream.avail_out = deflateBound(&stream, bytes->size);
    stream.next_out = buffer_reserve(&packed, stream.avail_out);
    bool is_done = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    packed.size = stream.total_out;
    deflateEnd(&stream);
    buffer_free(bytes);
    *bytes = packed;
    return is_done;
}

// Half of a pause is left to chance, so that a fleet does not come back all at once.
static int64_t pause_after(unsigned failures) {
    int64_t pause =
        MIN(FIRST_PAUSE << MIN(failures - 1, 16), life_is_finishing() ? LONGEST_PAUSE_AT_END : LONGEST_PAUSE);
    return pause / 2 + random_below(pause / 2);
}

// False if the sender's time runs out first. Being asked to finish ends our own pause, but not the server's.
static bool wait_for_turn(struct courier *courier) {
    while (courier->failures) {
        int64_t now = monotonic_ns(), asked = MAX(courier->not_before - now, 0), left = life_time_left();
        if (asked >= left) return false;
        int64_t pause = asked + pause_after(courier->failures);
        life_sleep(MIN(pause, left));
        if (monotonic_ns() >= courier->not_before) break;
    }
    return life_time_left();
}

// An agent has made room in the spool, and has counted the file.
static bool was_dropped(const struct parcel *parcel) {
    struct stat status;
    return parcel->remember && fstat(parcel->fd, &status) == 0 && !status.st_nlink;
}

static void note_failure(struct courier *courier, const struct response *response,
                         const struct answer *answer) {
    courier->failures++;
    courier->not_before = monotonic_ns() + response->retry_after;
    say_seldom(&courier->outages, answer->reason.text, "Could not send to %s: %s", shown(courier),
               answer->reason.text);
}

static void note_answer(struct courier *courier, enum verdict verdict) {
    if (courier->outages.count && verdict == ACCEPTED) {
        say(PACKET_NOTE, "%s takes profiles again", shown(courier));
        courier->outages = (struct topic){0};
    }
    courier->failures = 0;
    life_note_progress();
}

// Gives TRY_AGAIN only if this sender should not.
static struct answer post(struct courier *courier, const struct parcel *parcel,
                          const struct buffer *request) {
    for (unsigned few_tries = 0; wait_for_turn(courier) && !was_dropped(parcel);) {
        const struct response *response = http_post(courier->http, request);
        struct answer answer = answer_of(&courier->endpoint, response);
        if (answer.verdict == TRY_A_FEW_TIMES && ++few_tries == FEW_TRIES) answer.verdict = REFUSED;
        if (answer.verdict < TRY_AGAIN) {
            note_answer(courier, answer.verdict);
            return answer;
        }
        if (!response->status && !life_time_left()) break;
        note_failure(courier, response, &answer);
        if (response->needs_a_person && life_is_finishing()) break;
    }
    return (struct answer){TRY_AGAIN, {""}};
}

struct part {
    struct buffer request;
    size_t rows;
    size_t plain_size;
};

// Takes as many of `part->rows` as fit. A single row is tried whatever its size.
static bool make_part(const struct courier *courier, const struct batch *batch, size_t first,
                      struct part *part) {
    const struct limits *limits = &LIMITS[courier->endpoint.backend];
    size_t most_bytes = courier->most_bytes ? courier->most_bytes : limits->bytes;
    part->rows = MIN(MIN(part->rows, limits->rows), batch->profile.row_count - first);
    for (;; part->rows = (part->rows + 1) / 2) {
        if (batch_encode(batch, first, part->rows, &part->request)) return false;
        if (part->request.size <= most_bytes || part->rows == 1) break;
    }
    part->plain_size = part->request.size;
    return !courier->endpoint.compresses || compress_in_place(&part->request);
}

static void report(struct courier *courier, const struct parcel *parcel, const struct answer *answer,
                   bool is_all) {
    const char *reason = answer->reason.text;
    if (answer->verdict != ACCEPTED)
        say_seldom(&courier->told.refusals, reason, "%s refused %s%s: %s", shown(courier),
                   is_all && answer->verdict != ACCEPTED_IN_PART ? "" : "part of ", parcel->name, reason);
    else if (*reason)
        say_seldom(&courier->told.remarks, reason, "%s took %s, with a warning: %s", shown(courier),
                   parcel->name, reason);
}

static enum outcome send_parts(struct courier *courier, struct parcel *parcel, const struct batch *batch,
                               struct part *part) {
    size_t all_rows = batch->profile.row_count;
    enum outcome outcome = DELIVERED;
    for (unsigned refusals = 0; parcel->rows_sent < all_rows;) {
        if (!make_part(courier, batch, parcel->rows_sent, part)) {
            say(PACKET_WARNING, "Could not send %s: out of memory", parcel->name);
            return LOST;
        }
        struct answer answer = post(courier, parcel, &part->request);
        if (answer.verdict == TRY_AGAIN) return was_dropped(parcel) ? LOST : POSTPONED;
        if (answer.verdict == TOO_LARGE) courier->most_bytes = part->rows > 1 ? part->plain_size * 3 / 4 : 0;
        if (answer.verdict == TOO_LARGE && part->rows > 1) continue;

        report(courier, parcel, &answer, part->rows == all_rows);
        parcel->rows_sent += part->rows;
        if (answer.verdict != ACCEPTED) outcome = LOST;
        if (answer.verdict <= ACCEPTED_IN_PART) {
            refusals = 0;
            courier->requests++;
            courier->bytes += part->request.size;
        } else if (++refusals == REFUSALS_TO_GIVE_UP && parcel->rows_sent < all_rows) {
            say(PACKET_WARNING, "The rest of %s is not sent either", parcel->name);
            return LOST;
        }
        if (parcel->remember && parcel->rows_sent < all_rows) parcel->remember(parcel);
        part->rows += (part->rows + 1) / 2;
    }
    return outcome;
}

static void tell_of_gaps(struct courier *courier, struct batch *batch, const char *name) {
    struct buffer losses = {0}, joined = {0};
    profile_put_losses(&batch->profile, 0, &losses);
    for (const char *line = buffer_text(&losses), *end; (end = strchr(line, '\n')); line = end + 1)
        buffer_printf(&joined, ". %.*s", (int)(end - line), line);
    if (joined.size) say_seldom(&courier->told.losses, "", "%s is not whole%s", name, buffer_text(&joined));
    buffer_free(&joined);
    buffer_free(&losses);
    const char *key = buffer_text(&batch->labelling.left_out);
    if (*key)
        say_seldom(&courier->told.crowding, "",
                   "The label %s is left out, since Pyroscope has no room for more. Choose with droplabel",
                   key);
}

enum outcome deliver(struct courier *courier, struct parcel *parcel) {
    // Whoever names files hears of each.
    if (!courier->settings->spool) courier->told = (struct recording_topics){0};
    struct batch batch;
    struct error error;
    struct part part = {.rows = SIZE_MAX};
    enum outcome outcome = LOST;
    if (batch_load(&batch, courier->settings, parcel->fd, parcel->name, &error) == 0) {
        life_note_progress();
        tell_of_gaps(courier, &batch, parcel->name);
        outcome = send_parts(courier, parcel, &batch, &part);
    } else {
        say(PACKET_WARNING, "Not sent: %s", error.text);
    }
    buffer_free(&part.request);
    batch_free(&batch);
    return outcome;
}
