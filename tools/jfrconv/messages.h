// What jfrconv says on standard error.
#pragma once

#include "base/macros.h"

#include <stdint.h>

// Prints one line. `prefix` is "error: ", "warning: ", "note: " or "".
void say(const char *prefix, const char *format, ...) PRINTF_LIKE(2);

// Prints each line of a text.
void say_lines(const char *prefix, const char *lines);

// Shows how far a long read is, on a terminal. `size` is 0 if it is not known.
void show_progress(const char *name, uint64_t done, uint64_t size);
void clear_progress(void);
