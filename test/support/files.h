// Files and folders for tests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A folder that is removed with the object, unless the test failed.
class TempDir {
  public:
    TempDir();
    ~TempDir();
    TempDir(const TempDir &) = delete;
    TempDir &operator=(const TempDir &) = delete;

    const std::string &path() const { return path_; }
    std::string operator/(const std::string &name) const { return path_ + "/" + name; }

  private:
    std::string path_;
};

std::string source_path(const std::string &relative);
std::string build_path(const std::string &relative);
std::string agent_library();

// A file of $CONTRAIL_CACHE, or "" if it is not there.
std::string in_cache(const std::string &relative);

// A jar that a maven.txt lists, by artifact name, or "" if `scripts/test --all` has not brought it.
std::string outside_jar(const std::string &artifact);

// A program that a setup.sh builds, or "" if `scripts/test --all` has not run that.
std::string outside_program(const std::string &name);

// Skips the test when an outside tool is absent. Under `scripts/test --all` that is a failure instead.
bool outside_tools_required();
#define REQUIRE_OUTSIDE(present, what)                                                                       \
    do {                                                                                                     \
        if (present) break;                                                                                  \
        if (outside_tools_required()) FAIL() << (what) << " is missing";                                     \
        GTEST_SKIP() << (what) << " is missing; scripts/test --all brings it";                               \
    } while (false)

std::string read_file(const std::string &path);
void write_file(const std::string &path, const std::string &content);
std::vector<std::string> split(const std::string &text, char separator);
std::vector<std::string> names_in(const std::string &folder); // sorted
size_t occurrences(const std::string &text, const std::string &part);
int64_t sum_of_collapsed(const std::string &text);
