#!/usr/bin/env bash
# Usage: tidy.sh JDK FILE...   Runs clang-tidy on files of one folder, for scripts/lint.
#
# It spends ten seconds in googletest's headers each time, so the files are first tried as one. If that fails, as it
# may for a clash of names, each is checked by itself.
set -euo pipefail
jdk=$1
shift

tidy() {
    local flag flags=() # for the examples and the benchmarks' agents, which are not in the build
    for flag in "-isystem$jdk/include" "-isystem$jdk/include/linux" "-I$PWD"; do flags+=("--extra-arg=$flag"); done
    clang-tidy -p build --quiet "${flags[@]}" "$@" 2>&1 | { grep -v 'warnings\? generated\.$' || true; }
}

# The headers come first, so that each test file can have a namespace of its own.
print_as_one() {
    local file number=0
    awk '/^extern "C" \{$/ { print; is_open = 1 } /^#include/ { print } is_open && /^\}/ { print "}"; is_open = 0 }' "$@"
    for file; do
        [[ $file != *_test.cpp ]] || echo "namespace file_$((++number)) {"
        echo "#include \"$PWD/$file\" // NOLINT(bugprone-suspicious-include)"
        [[ $file != *_test.cpp ]] || echo "}"
    done
}

tidy_as_one() {
    local room flags=("--extra-arg=-iquote$PWD/$(dirname "$1")")
    for room in "$PWD"/build/rooms/*; do flags+=("--extra-arg=-I$room"); done
    print_as_one "${@:2}" >"$others"
    tidy "${flags[@]}" "--extra-arg=-include$others" "$1"
}

if (($# > 1)); then
    others=$(mktemp --suffix=.h)
    trap 'rm -f "$others"' EXIT
    ! tidy_as_one "$@" >/dev/null || exit 0
    echo "Checking the files of $(dirname "$1") one by one" >&2
fi
tidy "$@"
