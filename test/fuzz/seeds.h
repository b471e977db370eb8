// The fuzz targets by name, each with sound inputs for a mutation to start from.
#pragma once

#include <string>
#include <vector>

extern "C" {
#include "targets.h"
}

struct FuzzTarget {
    const char *name;
    fuzz_target *run;
    std::vector<std::string> (*seeds)();
};

const std::vector<FuzzTarget> &fuzz_targets();

std::string little_endian(uint64_t number, size_t size);
std::string gzipped(const std::string &bytes);
