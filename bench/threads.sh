#!/usr/bin/env bash
# The cost of the wall clock with parked threads, and of the agent to virtual threads that only yield.
# The targets: at most half of async-profiler's CPU, and within 15% of the speed under an empty agent.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"

readonly ROUNDS=5
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
javac --release 8 -Xlint:all,-options -Werror -d "$work" bench/threads/ThreadCost.java
headers=$(default_jdk)/include
cc -O2 -shared -fPIC "-I$headers" "-I$headers/linux" -o "$work/empty.so" bench/threads/empty_agent.c
ours=$PWD/build/lib/libcontrail.so=start,quiet,loglevel=error,file=$work/out.jfr
peer=$(peer_library "$work")=start,quiet,file=$work/out.jfr

# compare TITLE JDK SCENE AGENT OTHER_AGENT AWK_CONDITION: the condition is on `ratio`, of the first to the second.
compare() {
    rm -f "$work"/{first,second}
    for ((round = 0; round < ROUNDS; round++)); do
        # Side by side, so that both meet the same noise. Each figure is of a process's own CPU time.
        "$2/bin/java" "-agentpath:$4" -cp "$work" ThreadCost "$3" </dev/null >>"$work/first" &
        "$2/bin/java" "-agentpath:$5" -cp "$work" ThreadCost "$3" </dev/null >>"$work/second"
        wait $!
    done
    for side in first second; do sort -g "$work/$side" | paste -s; done |
        awk -v title="$1" 'BEGIN { printf "%-58s", title }
        { median[NR] = $((NF + 1) / 2); printf " %28s", sprintf("%.3g (%.3g to %.3g)", median[NR], $1, $NF) }
        END { ratio = median[1] / median[2]; met = '"$6"'; printf " %6.2f%s\n", ratio, met ? "" : "  MISSED"; exit !met }'
}

status=0
echo "The median of $ROUNDS runs and their range, for Contrail and for the other; and the ratio"
newest=$(list_jdks | tail -1 | cut -d' ' -f2-)
compare "2,000 parked threads, % of a core, beside async-profiler" "$newest" parked "$ours,wall=50ms" "$peer,wall=50ms" \
    'ratio <= 0.5' || status=1
while read -r version home; do
    ((version >= 21)) || continue
    compare "JDK $version, yields a CPU second, beside an empty agent" "$home" yields "$ours,all" "$work/empty.so" \
        'ratio >= 0.85' || status=1
    "$home/bin/java" "-agentpath:$ours,wall=50ms" -cp "$work" ThreadCost crowd </dev/null |
        awk -v version="$version" '{ printf "JDK %s, 100,000 parked virtual threads: %.1f%% of a core\n", version, $1 }'
done < <(list_jdks)
exit $status
