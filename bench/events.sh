#!/usr/bin/env bash
# The cost of a user event of 32 bytes, and of setting a context id, from C.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly ROUNDS=7 EVENTS=2000000
cc -O2 -falign-loops=64 -D_GNU_SOURCE -I. -o "$work/call_cost" bench/events/call_cost.c -ldl -pthread
declare -A libraries=([contrail]=$(library contrail) [peer]=$(library peer))

heading 'A user event, ns of CPU' Contrail async-profiler
for threads in 1 4; do
    for ((round = 0; round < ROUNDS; round++)); do
        for profiler in contrail peer; do
            rm -f "$work/out.jfr"
            figures=$("$work/call_cost" "${libraries[$profiler]}" "$work/out.jfr" events "$threads")
            note "caller-$profiler-$threads" "${figures% *}"
            note "all-$profiler-$threads" "${figures#* }"
            ((round)) || note "kept-$profiler-$threads" "100 * $(events_in "$work/out.jfr" UserEvent) / $EVENTS"
        done
    done
    row "From $threads, on the calling thread" caller-{contrail,peer}-$threads '<= 0.5'
    row "From $threads, the profiler's threads included" all-{contrail,peer}-$threads
    row "From $threads, % that reached the file" kept-{contrail,peer}-$threads '>= 1'
done

for ((round = 0; round < ROUNDS; round++)); do
    figures=$("$work/call_cost" "${libraries[contrail]}" "$work/out.jfr" context)
    note context "${figures% *}"
    note empty "${figures#* }"
done
heading 'A call, ns' asprof_set_context_id 'an empty function'
row 'Through a pointer from dlsym' context empty '<= 2'
finish
