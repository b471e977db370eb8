// A recording by the JDK's own recorder, through its Java API.
#pragma once

#include "base/error.h"

#include <stddef.h>

// `settings` is the name of one of the JDK's profiles, a .jfc file, or events as +jdk.One+jdk.Another. The
// events of `left_out`, which ends in NULL, are turned off. The JDK writes to `path` at the stop, or when the
// JVM exits.
int flight_recorder_start(const char *settings, const char *const *left_out, const char *path,
                          struct error *error);

void flight_recorder_stop(void);
