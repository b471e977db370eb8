// What the kernel says about the machine and this process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What cannot be found out is empty, or 0.
struct machine {
    char os[512], architecture[72], cpu_model[128];
    int sockets, cores, cpus;
    int64_t process_start_epoch_ms;
};

// Read on the first call.
const struct machine *machine_describe(void);

// The time of all CPUs since boot, in the kernel's ticks.
bool machine_cpu_ticks(int64_t *busy, int64_t *all);
