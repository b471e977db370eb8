#include "fleet/backend.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *backend_name(enum backend backend) {
    return backend == BACKEND_PYROSCOPE ? "pyroscope" : "collector";
}

const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int backend_check_url(enum backend backend, const char *url, struct error *error) {
    bool is_pyroscope = backend == BACKEND_PYROSCOPE;
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return fail(error, EINVAL, "Invalid %s: it takes a URL such as http://localhost:%d",
                    backend_name(backend), is_pyroscope ? 4040 : 4318);
    if (!strpbrk(url, "@?")) return 0;
    return fail(error, EINVAL,
                "Invalid %s: a URL with a password or a query would show on the command line. Give %s no "
                "value, and put the URL in %s",
                backend_name(backend), backend_name(backend),
                is_pyroscope ? "PYROSCOPE_SERVER_ADDRESS" : "OTEL_EXPORTER_OTLP_ENDPOINT");
}
