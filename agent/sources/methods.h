// The calls of Java methods: counted for event=pkg.Class.method, and timed for trace.
#pragma once

#include "agent/sources/source.h"

extern const struct source method_tracing;
