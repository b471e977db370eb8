// Lines of the form "[LEVEL] text", on standard output or in the file that `log=` names.
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_NONE, LOG_UNSET };

// Messages go here until log_end_command. `path` may be NULL, "stdout" or "stderr". If the command
// `follows_start`, the path and the level that it leaves unset are those of the last recording.
int log_begin_command(const char *path, enum log_level level, bool follows_start, struct error *error);

// With `keep`, messages go on to the command's log, as those of a recording that it started should.
void log_end_command(bool keep);

bool log_command_has_file(void);

// Sends the rest of a command that has no file to standard error.
void log_command_to_stderr(void);

void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

// Text as it is, at any level.
void log_reply(const void *text, unsigned long size);
