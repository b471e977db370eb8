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

// What the agent and the sender that it starts say to each other: packets of one such byte, and then text.
enum packet {
    PACKET_FORKED = 1, // the sender's pid
    PACKET_READY,      // where it sends to
    PACKET_NOTE,
    PACKET_WARNING,
    PACKET_ERROR,
};
