// Now and then, the figures of this process, and of each other one that takes much of the machine.
#pragma once

#include "agent/sources/source.h"

extern const struct source process_sampling;
