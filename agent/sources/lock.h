// Waits for monitors, and for the locks of java.util.concurrent.
#pragma once

#include "agent/sources/source.h"

extern const struct source lock_sampling;
