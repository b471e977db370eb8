// The calls of Java methods: counted for event=pkg.Class.method, and timed for trace.
#pragma once

#include "agent/sources/source.h"

extern const struct source method_tracing;

// After the stop, and before the options end.
void methods_take_out_probes(void);
