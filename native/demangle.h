// Readable names for C++ symbols.
#pragma once

#include "base/buffer.h"

// Appends a C++ function's name without its arguments, or any other symbol as it is. True if it was C++.
// It can take a few hundred kilobytes of stack.
bool demangle(struct buffer *out, const char *symbol);
