#!/usr/bin/env bash
# jfrconv on an input of a usual size, and on one with ten times its samples, stacks, methods, threads and contexts.
# The target: CPU time and memory grow at most twice as fast as the input. That leaves room for the CPU's caches
# and for tables that double, where a cost by the square would grow a hundred times.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"
need_packages bench

readonly ROUNDS=5
jfrconv=$PWD/build/bin/jfrconv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cc -O2 -D_GNU_SOURCE -I. -o "$scratch/make_input" bench/scaling/make_input.c build/jfr/libcontrail_jfr.a \
    build/base/libcontrail_base.a
for scale in 1 10; do
    mkdir "$scratch/$scale"
    cd "$scratch/$scale"
    ../make_input "$scale" plain.jfr labels.pb
    gzip -1 <plain.jfr >packed.jfr.gz
    "$jfrconv" -o collapsed plain.jfr text.txt
    # Among the samples, and among the stacks, where the search for the next record is longest.
    cp plain.jfr damaged.jfr
    for tenth in 1 2 7; do
        head -c 1000 /dev/zero | tr '\0' '\377' |
            dd of=damaged.jfr bs=1000 seek=$(($(stat -c %s plain.jfr) * tenth / 10000)) conv=notrunc status=none
    done
done

# measure SCALE ARGUMENT...: adds a line of CPU seconds and peak kilobytes to the scale's log.
measure() {
    local TIMEFORMAT='%3U %3S'
    cd "$scratch/$1"
    shift
    rm -f out
    { time command time -o peak -f %M "$jfrconv" "$@" out 2>said; } 2>seconds || die "jfrconv $* failed: $(cat said)"
    paste seconds peak | awk '{ print $1 + $2, $3 }' >>log
}

# median SCALE COLUMN
median() { cut -d' ' -f"$2" "$scratch/$1/log" | sort -n | sed -n "$((ROUNDS / 2 + 1))p"; }

echo "Median of $ROUNDS alternating runs"
printf '%-44s %25s %25s %7s %7s %7s\n' conversion usual 'ten times' input time memory
status=0
for conversion in '-o collapsed plain.jfr' '-o html plain.jfr' '-o pprof --labels labels.pb plain.jfr' \
    '-o collapsed packed.jfr.gz' '-o jfr damaged.jfr' '-o collapsed text.txt'; do
    read -ra arguments <<<"$conversion"
    rm -f "$scratch"/{1,10}/log
    for ((round = 0; round < ROUNDS; round++)); do
        for scale in 1 10; do measure "$scale" "${arguments[@]}"; done
    done
    for scale in 1 10; do
        printf '%s ' "$(stat -c %s "$scratch/$scale/${arguments[-1]}")" "$(median "$scale" 1)" "$(median "$scale" 2)"
    done | awk -v name="$conversion" '{
        missed = $5 / $2 > 2 * $4 / $1 || $6 / $3 > 2 * $4 / $1
        printf "%-44s %5.0f MB %6.2f s %4d MB %5.0f MB %6.2f s %4d MB %6.1fx %6.1fx %6.1fx%s\n", name, $1 / 1e6, $2,
            $3 / 1024, $4 / 1e6, $5, $6 / 1024, $4 / $1, $5 / $2, $6 / $3, missed ? "  MISSED" : ""
        exit missed
    }' || status=1
done
exit $status
