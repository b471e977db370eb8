#!/usr/bin/env bash
# The cost of one sample above the floor, and the memory that the agent adds when every stack is new.
# The targets: no slower than async-profiler, and at most 64 MiB.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"

readonly PERIOD_NS=200000 ROUNDS=5 MOST_MIB=64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
javac -Xlint:all -Werror -d "$work" bench/sample/SampleCost.java
cc -O2 -shared -fPIC -D_GNU_SOURCE -I. -o "$work/floor.so" bench/sample/floor_agent.c

options=start,quiet,event=cpu,interval=$PERIOD_NS,file=$work/out.jfr
declare -A agents=([floor]=$work/floor.so=$PERIOD_NS [contrail]=$PWD/build/lib/libcontrail.so=$options
    [peer]=$(peer_library "$work")=$options)

# workload AGENT FRAMES SECONDS PATHS
workload() {
    java -Xms64m -Xmx64m -XX:+AlwaysPreTouch "-agentpath:${agents[$1]}" -cp "$work" SampleCost "${@:2}" ||
        die "the run with $1 failed. This benchmark needs perf events: run it as root"
}

# Prints the nanoseconds of a sample: its gap, and its share of the other threads' CPU time.
cost() { workload "$1" "$2" 2 256 | awk -v period=$PERIOD_NS '{ printf "%d", $1 + $3 * period / $2 }'; }

status=0
echo "Microseconds for one sample: the median of $ROUNDS alternating runs, and their range"
printf '%-8s %20s %20s %20s %8s\n' frames floor 'Contrail above it' 'peer above it' ratio
for frames in 20 200; do
    for ((round = 0; round < ROUNDS; round++)); do
        floor=$(cost floor "$frames")
        echo "$floor" >>"$work/floor$frames"
        for agent in contrail peer; do
            total=$(cost "$agent" "$frames")
            echo $((total - floor)) >>"$work/$agent$frames"
        done
    done
    for agent in floor contrail peer; do sort -n "$work/$agent$frames" | paste -s; done |
        awk -v frames="$frames" 'BEGIN { printf "%-8d", frames }
        { median[NR] = $((NF + 1) / 2); printf " %20s", sprintf("%.1f (%.1f to %.1f)", median[NR] / 1e3, $1 / 1e3, $NF / 1e3) }
        END { missed = median[2] > median[3]; printf " %8.2f%s\n", median[2] / median[3], missed ? "  MISSED" : ""; exit missed }' ||
        status=1
done

peak_mib() { workload "$1" 60 30 0 | awk '{ printf "%d", $4 / 1024 }'; }
base=$(peak_mib floor) ours=$(peak_mib contrail) theirs=$(peak_mib peer)
printf '\nMemory added in 30 s of new stacks: Contrail %d MiB, peer %d MiB\n' $((ours - base)) $((theirs - base))
if ((ours - base > MOST_MIB)); then
    echo "MISSED: the limit is $MOST_MIB MiB"
    status=1
fi
exit $status
