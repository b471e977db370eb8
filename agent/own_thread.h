// The agent's own threads. They are sampled like any other, and take none of the program's signals.
#pragma once

#include <pthread.h>

// With NULL for `handle` the thread is detached. Returns 0 or a negative errno.
int own_thread_start(pthread_t *handle, void *(*routine)(void *), void *argument);

// On the thread itself. `name` has at most 15 bytes.
void own_thread_introduce(const char *name, int sampling_signal);
