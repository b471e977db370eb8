// The tests of this folder are short in CI. scripts/soak sets CONTRAIL_SOAK_MINUTES, and then they are
// thorough.
#pragma once

#include "support/files.h"

#include <cstdlib>

inline int number_in_variable(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? static_cast<int>(strtol(text, nullptr, 10)) : otherwise;
}

// 0 in CI.
inline int soak_minutes() {
    return number_in_variable("CONTRAIL_SOAK_MINUTES", 0);
}

inline int soak_seed() {
    return number_in_variable("CONTRAIL_SOAK_SEED", 1);
}

inline std::string stress_class_path() {
    return build_path("test/classes/stress_classes") + ":" + build_path("test/classes/agent_classes") + ":" +
           build_path("jar/contrail.jar");
}
