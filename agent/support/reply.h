// What a command gives back to its caller.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct reply {
    struct buffer output; // the caller frees it
    bool went_to_file;    // the command's output is in the file that it named
    struct error error;   // unless the status is COMMAND_DONE; also sent to a log file that the command names
};
