// Keeps what looks like a password or a token in a command line out of recordings.
#pragma once

#include "base/buffer.h"

// Appends arguments that are joined by spaces, with *** for each secret. Since a secret may hold spaces, all
// is hidden up to the next argument that begins with a dash.
void secrets_put_hidden(struct buffer *out, const char *arguments);
