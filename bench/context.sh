#!/usr/bin/env bash
# The cost of a Java context beside that of a ThreadLocal, and memory under ten million of them, on every JDK.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
javac --release 8 -Xlint:all,-options -Werror -cp build/jar/contrail.jar -d "$work" bench/context/ContextCost.java

status=0
while read -r version home; do
    for part in time memory; do
        printf 'JDK %-3s' "$version"
        "$home/bin/java" -agentpath:"$PWD/build/lib/libcontrail.so" -Xms128m -Xmx128m -XX:+AlwaysPreTouch \
            -cp "$work:build/jar/contrail.jar" ContextCost "$part" "$work/out.jfr" </dev/null || status=1
    done
done < <(list_jdks)
exit $status
