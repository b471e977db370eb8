// File names with %p (the pid), %t (the local time), %n or %n{MAX} (a sequence number) and %{NAME} (a
// variable).
#pragma once

#include "base/error.h"

#include <stdbool.h>

// Gives a path to free. `option` names the pattern in an error.
int file_pattern_expand(const char *option, const char *pattern, unsigned sequence, char **path,
                        struct error *error);

// Whether one file of a loop gets another name than the last.
bool file_pattern_varies(const char *pattern);
