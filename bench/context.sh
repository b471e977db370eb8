#!/usr/bin/env bash
# The cost of a Java context beside that of a ThreadLocal, and memory under ten million of them, on every JDK.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly ROUNDS=3
path=$work:build/jar/contrail.jar:$(jars jmh-core jopt-simple commons-math3)
compile_java --release 8 -cp "$path:$(jars jmh-generator-annprocess)" -processor org.openjdk.jmh.generators.BenchmarkProcessor \
    bench/context/*.java
agent=-agentpath:$(library contrail)=start,quiet,event=cpu,file=$work/out.jfr

# score BENCHMARK, of the last run of JMH
score() { awk -F, -v name="\"context.Scopes.$1\"" '$1 == name { print $5 }' "$work/scores.csv"; }

while read -r version home; do
    for ((round = 0; round < ROUNDS; round++)); do
        "$home/bin/java" -Duser.language=en -cp "$path" org.openjdk.jmh.Main -jvmArgs "$agent" -prof gc -foe true \
            -rff "$work/scores.csv" </dev/null &>"$work/said" || die "JMH failed: $(cat "$work/said")"
        note "scope-$version" "$(score enterAndLeave)"
        note "local-$version" "$(score setTwice)"
        note "bytes-$version" "$(score enterAndLeave:gc.alloc.rate.norm)"
    done
    figures=$("$home/bin/java" "$agent" -Xms128m -Xmx128m -XX:+AlwaysPreTouch -cp "$path" context.Requests </dev/null)
    note "request-$version" "${figures% *}"
    note "growth-$version" "${figures#* }"
    heading "JDK $version" Contrail 'ThreadLocal.set twice'
    row 'Entering and leaving a prepared context, ns' {scope,local}-"$version" '<= 2'
    alone 'Bytes that this allocates' "bytes-$version" '< 0.01'
    alone 'A new context for each request, ns' "request-$version"
    alone 'MiB more, from two to ten million of those' "growth-$version" '<= 8'
done < <(list_jdks)
finish
