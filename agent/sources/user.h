// Events that the program emits itself. The functions are those of asprof.h.
#pragma once

#include <stdint.h>

// Writes a profiler.Span, as asprof_emit_user_jfr writes its event. The times are CLOCK_MONOTONIC. `tag` is
// NULL, or valid UTF-8 of at most ASPROF_MAX_JFR_EVENT_LENGTH bytes.
int user_emit_span(int64_t start, int64_t end, const char *tag);
