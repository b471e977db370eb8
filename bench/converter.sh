#!/usr/bin/env bash
# jfrconv beside async-profiler's converter, on a recording of javac of at least 100 MB that async-profiler made.
# The target for each conversion: three times as fast, in half of the memory. The page has none, since it holds every
# profile and a timeline, where the peer's holds one graph.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"
need_packages bench

readonly RECORDING_BYTES=100000000 ROUNDS=5
recording=$CONTRAIL_CACHE/bench/javac.jfr
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ ! -f $recording ]]; then
    say "Recording javac once, which takes a few minutes"
    library=$(peer_library "$scratch")
    javac -Xlint:all -Werror -d "$scratch" bench/converter/Compile.java
    java "-agentpath:$library=start,quiet,event=cpu,interval=1ms,wall=1ms,nobatch,alloc=4k,lock,file=$scratch/javac.jfr" \
        -cp "$scratch" Compile test/converter/Workload.java "$scratch" "$scratch/javac.jfr" "$RECORDING_BYTES"
    mkdir -p "$(dirname "$recording")"
    mv "$scratch/javac.jfr" "$recording"
fi

# measure LOG COMMAND...: adds a line of seconds and peak kilobytes to the log.
measure() {
    local log=$1
    shift
    rm -f "$scratch/out"
    command time -a -o "$log" -f '%e %M' "$@" "$recording" "$scratch/out" >"$scratch/said" 2>&1 || die "$* failed: $(cat "$scratch/said")"
}

# median LOG COLUMN
median() { cut -d' ' -f"$2" "$1" | sort -n | sed -n "$((ROUNDS / 2 + 1))p"; }

echo "$(($(stat -c %s "$recording") / 1000000)) MB, median of $ROUNDS alternating runs"
printf '%-32s %18s %18s %8s %8s\n' conversion jfrconv peer faster memory
status=0
for conversion in '--cpu -o collapsed' '--wall --threads -o collapsed' '--alloc --total -o collapsed' '--cpu -o pprof' \
    '--cpu -o html'; do
    read -ra flags <<<"$conversion"
    rm -f "$scratch"/{ours,peer}
    for ((round = 0; round < ROUNDS; round++)); do
        measure "$scratch/ours" build/bin/jfrconv "${flags[@]}"
        measure "$scratch/peer" java -jar "$CONTRAIL_CACHE/jars/jfr-converter.jar" "${flags[@]}"
    done
    awk -v name="$conversion" -v seconds="$(median "$scratch/ours" 1)" -v memory="$(median "$scratch/ours" 2)" \
        -v peer_seconds="$(median "$scratch/peer" 1)" -v peer_memory="$(median "$scratch/peer" 2)" 'BEGIN {
        missed = name !~ /html/ && (peer_seconds < 3 * seconds || memory > peer_memory / 2)
        printf "%-32s %7.2f s %5d MB %7.2f s %5d MB %7.1fx %7.0f%%%s\n", name, seconds, memory / 1024, peer_seconds,
            peer_memory / 1024, peer_seconds / seconds, 100 * memory / peer_memory, missed ? "  MISSED" : ""
        exit missed
    }' || status=1
done
exit $status
