#include "fleet/identity.h"

static void add_list(const char *name, const char *text, size_t size, bool is_encoded, struct buffer *pairs,
                     struct buffer *warnings) {
    if (!pairs_parse(pairs, text, size, is_encoded))
        buffer_printf(warnings, "An item of %s is left out. Write KEY=VALUE, with commas between them\n",
                      name);
}

static void add_variable(const char *name, bool is_encoded, struct buffer *pairs, struct buffer *warnings) {
    const char *text = variable(name);
    if (text) add_list(name, text, strlen(text), is_encoded, pairs, warnings);
}

static void add_opentelemetry(struct buffer *pairs, struct buffer *warnings) {
    const char *service = variable("OTEL_SERVICE_NAME");
    if (service) pairs_add(pairs, SERVICE_KEY, service);
    add_variable("OTEL_RESOURCE_ATTRIBUTES", true, pairs, warnings);
}

// The name may have labels, as in shop{region=eu}.
static void add_pyroscope(struct buffer *pairs, struct buffer *warnings) {
    static const char name[] = "PYROSCOPE_APPLICATION_NAME";
    const char *application = variable(name);
    if (application) {
        const char *brace = strchrnul(application, '{');
        struct buffer service = {0};
        buffer_put(&service, application, brace - application);
        if (service.size) pairs_add(pairs, SERVICE_KEY, buffer_text(&service));
        buffer_free(&service);
        if (*brace) add_list(name, brace + 1, strcspn(brace + 1, "}"), false, pairs, warnings);
    }
    add_variable("PYROSCOPE_LABELS", false, pairs, warnings);
}

void identity_from_variables(enum backend backend, struct buffer *pairs, struct buffer *warnings) {
    if (backend == BACKEND_PYROSCOPE) add_pyroscope(pairs, warnings);
    add_opentelemetry(pairs, warnings);
    if (backend != BACKEND_PYROSCOPE) add_pyroscope(pairs, warnings);
}

bool identity_names_service(const char *key) {
    return !strcmp(key, SERVICE_KEY) || !strcmp(key, "service_name") || !strcmp(key, "service");
}
