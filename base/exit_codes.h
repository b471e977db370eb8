// What the agent's commands and the tools exit with, beside 0 and 1. They are async-profiler's.
#pragma once

enum { EXIT_BAD_OPTIONS = 100, EXIT_COMMAND_FAILED = 200 };
