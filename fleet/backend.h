// The back ends, and the variables by which their own clients are set up.
#pragma once

#include "base/error.h"

enum backend { BACKEND_NONE, BACKEND_COLLECTOR, BACKEND_PYROSCOPE };

// The name of its option and its flag.
const char *backend_name(enum backend backend);

// NULL if the variable is not set, or empty.
const char *variable(const char *name);

// Checks a URL that stands on a command line, where it must hold no secret. The error never repeats it.
int backend_check_url(enum backend backend, const char *url, struct error *error);
