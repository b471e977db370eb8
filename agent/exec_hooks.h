// Keeps the sampling signal from following a process into another program.
#pragma once

#include "native/elf_image.h"

enum { EXEC_HOOK_COUNT = 8 };

// Call it in the process that is profiled.
void exec_hooks(struct import_hook hooks[EXEC_HOOK_COUNT]);
