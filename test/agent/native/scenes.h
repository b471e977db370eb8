// What the scenes of native_scenes share.
#pragma once

#include "../programs/host.h"

#include <dlfcn.h>

// Loads the library, and finds the function.
void *function_of(const char *library, const char *name);

extern const struct scene memory_scenes[];
