#!/usr/bin/env bash
# The pause of an attach, and the time to the first sample, in a JVM with 30,000 classes and 300 native libraries.
# It runs on the oldest and the newest JDK at hand.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
javac --release 8 -Xlint:all,-options -Werror -d "$work" bench/attach/{BigProgram,Class00000}.java
javac -Xlint:all -Werror -d "$work" bench/attach/AttachCost.java

mkdir "$work/lib"
for ((i = 0; i < 2000; i++)); do echo "int function_$i(int x) { return x * $i; }"; done |
    cc -x c -shared -fPIC -o "$work/template.so" -
for ((i = 0; i < 300; i++)); do cp "$work/template.so" "$work/lib/lib$i.so"; done

peer=$(peer_library "$work")

status=0
while read -r version home; do
    printf '\nJDK %s\n' "$version"
    java -cp "$work" AttachCost "$home/bin/java" "$work" build/bin/asprof "$PWD/build/lib/libcontrail.so" \
        "$peer" </dev/null || status=1
done < <(list_jdks | sed -n '1p; 1!{$p}')
exit $status
