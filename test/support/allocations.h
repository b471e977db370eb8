// Makes one allocation of our code fail, in a test that is linked with --wrap for malloc, calloc and realloc.
#pragma once

// It counts down, and the allocation that finds it at 0 fails.
extern long allocations_before_failure;
