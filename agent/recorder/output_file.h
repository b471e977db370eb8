// Opens the files that options name, with messages for the user.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// Opens a file for an option, locked against other recordings, and empties it if `truncate`.
// Returns its descriptor or a negative errno.
int open_output_file(const char *option, const char *path, bool truncate, struct error *error);
void close_output_file(int fd);

int refuse_output_file(const char *option, const char *path, int code, const char *cause,
                       struct error *error);
