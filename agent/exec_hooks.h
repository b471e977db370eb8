// The ways in which a program ends without its exit handlers. The last samples reach the file, and the
// sampling signal does not follow the process into another program.
#pragma once

#include "native/imports.h"

enum { EXEC_HOOK_COUNT = 10 };

// Call it in the process that is profiled.
void exec_hooks(struct import_hook hooks[EXEC_HOOK_COUNT]);
