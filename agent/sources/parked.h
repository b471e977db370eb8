// Wall-clock samples of the virtual threads that are on no carrier.
#pragma once

#include "agent/sources/source.h"

extern const struct source parked_sampling;
