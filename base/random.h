// Random numbers for sampling, on any thread. Not cryptographic.
#pragma once

#include <stdint.h>

// From 0 to `limit` - 1. `limit` is positive.
int64_t random_below(int64_t limit);
