// What the options for a fleet mean together, and what the usual variables add to them.
#pragma once

#include "agent/options.h"

// The command, after the options that Pyroscope's variables give it. The caller frees the result.
char *fleet_options_expand(const char *command);

// For a start.
int fleet_options_settle(struct options *options, struct error *error);
