// Random damage that is the same in every run. --gtest_repeat goes on to new damage.
#pragma once

#include <random>
#include <string>

inline uint64_t random_word() {
    static std::mt19937_64 numbers;
    return numbers();
}

inline size_t random_below(size_t limit) {
    return random_word() % limit;
}

inline std::string corrupted(std::string bytes) {
    const size_t header = 68;
    for (size_t left = 1 + random_below(4); left; left--) {
        size_t at = random_below(random_below(8) ? bytes.size() : std::min(bytes.size(), header));
        size_t size = std::min(1 + random_below(12), bytes.size() - at - 1);
        switch (random_below(6)) {
        case 0: bytes.replace(at, size, size, '\0'); break;
        case 1: bytes.replace(at, size, size, '\xff'); break;
        case 2: bytes.erase(at, size); break;
        case 3: bytes.replace(at, size, bytes.substr(random_below(bytes.size() - size), size)); break;
        default: bytes[at] = static_cast<char>(bytes[at] ^ 1 << random_below(8));
        }
    }
    return bytes;
}
