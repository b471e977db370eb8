// Allocation samples, from the JVM's own sampler.
#pragma once

#include "agent/sources/source.h"

extern const struct source alloc_sampling;
