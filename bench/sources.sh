#!/usr/bin/env bash
# The cost of one allocation sample and of one lock sample, the recorder's CPU time included.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly ROUNDS=5
path=$work:$(jars async-profiler)
compile_java -cp "$path" bench/sources/SourceCost.java
declare -A libraries=([contrail]=$(library contrail) [peer]=$(library peer))
declare -A options=([alloc]=alloc=4k [lock]=lock=0) events=([alloc]=ObjectAllocation [lock]=ThreadPark)

heading 'One sample at 20 frames, µs of CPU' Contrail async-profiler
for source in alloc lock; do
    for ((round = 0; round < ROUNDS; round++)); do
        for profiler in contrail peer; do
            added=$(java -Xms256m -Xmx256m -XX:+AlwaysPreTouch -XX:-UseDynamicNumberOfCompilerThreads -cp "$path" \
                --add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED SourceCost "${libraries[$profiler]}" \
                "start,quiet,${options[$source]},file=$work/out.jfr" "$source")
            note "$source-$profiler" "$added / 1000 / $(events_in "$work/out.jfr" "${events[$source]}")"
        done
    done
    row "$source" "$source"-{contrail,peer} '<= 0.7'
done
finish
