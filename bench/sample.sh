#!/usr/bin/env bash
# The cost of one sample above that of an empty handler, and the memory that the agent adds when every stack is new.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly PERIOD_NS=200000 ROUNDS=7
core=$(taskset -pc $$ | grep -o '[0-9]*$')
compile_java bench/sample/SampleCost.java
cc -O2 -shared -fPIC -D_GNU_SOURCE -I. -o "$work/floor.so" bench/sample/floor_agent.c

options=start,quiet,event=cpu,interval=$PERIOD_NS,file=$work/%p.jfr
declare -A agents=([floor]=$work/floor.so=$PERIOD_NS [contrail]=$(library contrail)=$options
    [peer]=$(library peer)=$options)

# workload AGENT FRAMES SECONDS PATHS
workload() {
    taskset -c "$core" java -Xms64m -Xmx64m -XX:+AlwaysPreTouch "-agentpath:${agents[$1]}" -cp "$work" SampleCost "${@:2}" ||
        die "the run with $1 failed. This benchmark needs perf events: run it as root"
}

# Prints the microseconds of a sample: its gap, and its share of the other threads' CPU time.
cost() { workload "$1" "$2" 3 256 | awk -v period=$PERIOD_NS '{ print ($1 + $3 * period / $2) / 1000 }'; }

heading 'One sample, µs above the floor' Contrail async-profiler
for frames in 20 200; do
    for ((round = 0; round < ROUNDS; round++)); do
        # All three share one core, so that they meet the same noise.
        for agent in floor contrail peer; do cost "$agent" "$frames" >"$work/$agent.cost" & to_await; done
        await_all
        floor=$(cat "$work/floor.cost")
        note "floor-$frames" "$floor"
        for agent in contrail peer; do note "$agent-$frames" "$(cat "$work/$agent.cost") - $floor"; done
    done
    row "$frames frames" {contrail,peer}-$frames '<= 0.5'
    alone 'The floor' "floor-$frames"
done
heading 'Ten times the depth' '200 frames' '20 frames'
row 'One sample, µs above the floor' contrail-{200,20} '<= 10'

peak_mib() { workload "$1" 60 30 0 | awk '{ print $4 / 1024 }'; }
base=$(peak_mib floor)
for agent in contrail peer; do
    peak=$(peak_mib "$agent")
    note "memory-$agent" "$peak - $base"
done
heading '30 s in which every stack is new' Contrail async-profiler
row 'Memory added, MiB' memory-{contrail,peer} '< 1'
alone 'The same, by itself' memory-contrail '<= 64'
finish
