#include "answer.h"

#include "base/protobuf.h"

#include <inttypes.h>

enum { STATUS_MESSAGE = 2, PARTIAL_SUCCESS = 1, REJECTED_PROFILES = 1, ERROR_MESSAGE = 2 };
enum { LONGEST_REASON = 500 };

// A collector says so with 400, if it finds out while it unpacks the request.
static bool is_too_large(const struct response *response) {
    static const char words[] = "request body too large";
    return response->status == 413 ||
           (response->status == 400 && response->body.size &&
            memmem(response->body.data, response->body.size, words, strlen(words)));
}

static enum verdict verdict_of(enum backend backend, const struct response *response) {
    long status = response->status;
    if (status >= 200 && status < 300) return ACCEPTED;
    if (is_too_large(response)) return TOO_LARGE;
    if (!status || status == 429 || (status >= 502 && status <= 504)) return TRY_AGAIN;
    if (backend == BACKEND_PYROSCOPE && status == 408) return TRY_AGAIN;
    return backend == BACKEND_PYROSCOPE && status >= 500 ? TRY_A_FEW_TIMES : REFUSED;
}

static const char *remedy_for(enum backend backend, long status) {
    if (status >= 300 && status < 400) return ". Redirects are not followed, so give the final URL";
    if (status == 401 || status == 403)
        return backend == BACKEND_PYROSCOPE ? ". Check PYROSCOPE_TENANT_ID and the credentials"
                                            : ". Check OTEL_EXPORTER_OTLP_HEADERS";
    if (status != 404) return "";
    return backend == BACKEND_PYROSCOPE ? ". Check the URL, and that this Pyroscope takes OTLP"
                                        : ". A collector needs a profiles pipeline, and "
                                          "--feature-gates=service.profilesSupport";
}

// Secrets are hidden before the text is cut, so that no half of one shows.
static void put_words(const struct endpoint *endpoint, struct protobuf_field words, struct buffer *out) {
    struct buffer text = {0};
    buffer_put(&text, words.bytes, words.size);
    while (text.size && text.data[text.size - 1] <= ' ') text.size--;
    if (text.size) buffer_put_text(out, ": ");
    credentials_put_hidden(&endpoint->credentials, buffer_text(&text), out);
    out->size = MIN(out->size, LONGEST_REASON);
    buffer_free(&text);
}

struct answer answer_of(const struct endpoint *endpoint, const struct response *response) {
    struct answer answer = {verdict_of(endpoint->backend, response), {""}};
    struct protobuf_field body = {.bytes = response->body.data, .size = response->body.size};
    struct buffer reason = {0};
    if (!response->status) {
        credentials_put_hidden(&endpoint->credentials, response->failure.text, &reason);
    } else if (answer.verdict != ACCEPTED) {
        buffer_printf(&reason, "HTTP %ld", response->status);
        put_words(endpoint, response->is_protobuf ? protobuf_find(body, STATUS_MESSAGE) : body, &reason);
        buffer_put_text(&reason, remedy_for(endpoint->backend, response->status));
    } else if (response->is_protobuf) {
        struct protobuf_field partial = protobuf_find(body, PARTIAL_SUCCESS);
        struct protobuf_field message = protobuf_find(partial, ERROR_MESSAGE);
        uint64_t rejected = protobuf_find(partial, REJECTED_PROFILES).number;
        if (rejected) answer.verdict = ACCEPTED_IN_PART;
        if (rejected || message.size)
            buffer_printf(&reason, "it rejected %" PRIu64 " of the profiles", rejected);
        put_words(endpoint, message, &reason);
    }
    fail(&answer.reason, 0, "%s", buffer_text(&reason));
    buffer_free(&reason);
    return answer;
}
