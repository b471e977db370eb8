#include "endpoint.h"

#include "base/clock.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

// Pyroscope takes OTLP too, at the same path.
#define PROFILES_PATH "/v1development/profiles"

static const int64_t USUAL_TIMEOUT = 10 * NS_PER_SECOND;

static bool ends_with(const char *start, const char *end, const char *ending) {
    return (size_t)(end - start) >= strlen(ending) && !strncmp(end - strlen(ending), ending, strlen(ending));
}

static bool is_plain_url(const char *url) {
    for (const char *at = url; *at; at++)
        if ((uint8_t)*at <= ' ') return false;
    return !strncasecmp(url, "http://", strlen("http://")) ||
           !strncasecmp(url, "https://", strlen("https://"));
}

// Unless `is_whole`, the path for profiles is added.
static int set_url(struct endpoint *endpoint, const char *source, const char *url, bool is_whole,
                   struct error *error) {
    if (!is_plain_url(url))
        return fail(error, EINVAL,
                    "Invalid %s: it takes a URL that begins with http:// or https://, with no spaces",
                    source);
    const char *authority = strstr(url, "//") + 2, *query = authority + strcspn(authority, "?#");
    const char *at_sign = memrchr(authority, '@', query - authority),
               *host = at_sign ? at_sign + 1 : authority;
    const char *end = query;
    if (host == end || *host == '/' || *host == ':')
        return fail(error, EINVAL, "Invalid %s: the URL has no host", source);
    while (!is_whole && end[-1] == '/') end--;
    const char *path = is_whole || ends_with(host, end, PROFILES_PATH) ? "" : PROFILES_PATH;
    buffer_printf(&endpoint->url, "%.*s%s%s", (int)(end - url), url, path, query);
    buffer_printf(&endpoint->shown, "%.*s%.*s%s", (int)(authority - url), url, (int)(end - host), host, path);

    const char *colon = at_sign ? memchr(authority, ':', at_sign - authority) : NULL;
    if (colon) credentials_add_secret(&endpoint->credentials, colon + 1, at_sign - colon - 1);
    for (const char *equals = query; (equals = strchr(equals, '=')); equals++)
        credentials_add_secret(&endpoint->credentials, equals + 1, strcspn(equals + 1, "&"));
    return 0;
}

static int choose_url(struct endpoint *endpoint, const struct settings *settings, struct error *error) {
    if (settings->url) return set_url(endpoint, backend_name(settings->backend), settings->url, false, error);
    if (settings->backend == BACKEND_PYROSCOPE) {
        const char *url = variable("PYROSCOPE_SERVER_ADDRESS");
        return set_url(endpoint, "PYROSCOPE_SERVER_ADDRESS", url ? url : "http://localhost:4040", false,
                       error);
    }
    struct variable_name name = otlp_variable("ENDPOINT"), protocol = otlp_variable("PROTOCOL");
    const char *url = variable(name.text);
    bool is_for_profiles = strstr(name.text, "PROFILES");
    if (url && !is_for_profiles && variable(protocol.text) && !strcmp(variable(protocol.text), "grpc"))
        return fail(error, ENOTSUP,
                    "%s is grpc, and profiles go by HTTP. Give the collector's HTTP address, usually on port "
                    "4318, to collector or in OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT",
                    protocol.text);
    return set_url(endpoint, name.text, url ? url : "http://localhost:4318", is_for_profiles, error);
}

// A file that is chosen already stays.
static int choose_file(const char **file, const char *source, const char *path, struct error *error) {
    if (*file || !path) return 0;
    *file = path;
    if (access(path, R_OK) == 0) return 0;
    // The value may be the key itself.
    return fail(error, errno, "Could not read the file of %s: %s. It takes the path of a PEM file", source,
                strerror(errno));
}

static int choose_otlp_file(const char **file, const char *setting, struct error *error) {
    struct variable_name name = otlp_variable(setting);
    return choose_file(file, name.text, variable(name.text), error);
}

static int read_opentelemetry(struct endpoint *endpoint, struct error *error) {
    struct variable_name name = otlp_variable("COMPRESSION");
    const char *text = variable(name.text);
    if (text && strcasecmp(text, "gzip") != 0 && strcasecmp(text, "none") != 0)
        return fail(error, EINVAL, "Invalid %s=%s: it takes gzip or none", name.text, text);
    endpoint->compresses = !text || !strcasecmp(text, "gzip");

    name = otlp_variable("TIMEOUT");
    text = variable(name.text);
    if (text && !endpoint->timeout && !(endpoint->timeout = settings_parse_time(text, NS_PER_MS)))
        return fail(error, EINVAL, "Invalid %s=%s: it takes milliseconds, above 0", name.text, text);

    int result = choose_otlp_file(&endpoint->authorities, "CERTIFICATE", error);
    if (!result) result = choose_otlp_file(&endpoint->certificate, "CLIENT_CERTIFICATE", error);
    return result ? result : choose_otlp_file(&endpoint->key, "CLIENT_KEY", error);
}

int endpoint_read(struct endpoint *endpoint, const struct settings *settings, struct error *error) {
    *endpoint =
        (struct endpoint){.backend = settings->backend, .compresses = true, .timeout = settings->timeout};
    int result = choose_url(endpoint, settings, error);
    if (!result) result = credentials_read(&endpoint->credentials, settings->backend, error);
    if (!result) result = choose_file(&endpoint->authorities, "cacert", settings->authorities, error);
    if (!result && settings->backend == BACKEND_COLLECTOR) result = read_opentelemetry(endpoint, error);
    if (result) return result;
    if (!endpoint->authorities) endpoint->authorities = variable("SSL_CERT_FILE");
    if (!endpoint->timeout) endpoint->timeout = USUAL_TIMEOUT;
    buffer_text(&endpoint->url);
    buffer_text(&endpoint->shown);
    bool has_failed = endpoint->url.failed || endpoint->shown.failed ||
                      endpoint->credentials.headers.failed || endpoint->credentials.secrets.failed;
    return has_failed ? fail(error, ENOMEM, "Out of memory") : 0;
}

void endpoint_free(struct endpoint *endpoint) {
    buffer_free(&endpoint->url);
    buffer_free(&endpoint->shown);
    credentials_free(&endpoint->credentials);
}
