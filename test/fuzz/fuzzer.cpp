// libFuzzer's entry points. It leaves alone the flags that begin with two dashes.
//
//   fuzzer                       lists the targets
//   fuzzer --NAME FOLDER FLAG... adds the target's seeds to the folder, and fuzzes
//   fuzzer --NAME FILE           runs the target on one input
#include "seeds.h"

#include "support/files.h"

#include <sys/stat.h>

static const FuzzTarget *chosen;

extern "C" int LLVMFuzzerInitialize(int *count, char ***arguments) {
    for (const FuzzTarget &target : fuzz_targets())
        if (*count > 2 && (*arguments)[1] == "--" + std::string(target.name)) chosen = &target;
    if (!chosen) {
        for (const FuzzTarget &target : fuzz_targets()) puts(target.name);
        exit(*count > 1);
    }
    const std::string folder = (*arguments)[2];
    struct stat status;
    if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return 0;
    int number = 0;
    for (const std::string &seed : chosen->seeds())
        write_file(folder + "/seed-" + std::to_string(number++), seed);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    chosen->run(bytes, size);
    return 0;
}
