#!/usr/bin/env bash
# The pause in which live=paths searches a heap of 20 million objects, beside that of the JDK's path-to-gc-roots.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly OBJECTS=20000000 RUNS=3
compile_java bench/paths/BigHeap.java

# pause JVM_FLAG COMMAND
pause() { java -Xms2g -Xmx2g -XX:+UseG1GC "$1" -cp "$work" BigHeap $OBJECTS "$2" | tail -1; }

for ((run = 0; run < RUNS; run++)); do
    ours=$(pause "-agentpath:$(library contrail)=start,quiet,live=paths,file=$work/running.jfr" \
        "build/bin/asprof dump -f $work/ours.jfr PID")
    theirs=$(pause -XX:StartFlightRecording=name=leaks,settings=profile \
        "jcmd PID JFR.dump name=leaks path-to-gc-roots=true filename=$work/theirs.jfr")
    note ours "$ours"
    note theirs "$theirs"
    report=$(build/bin/jfrconv -o memory --json "$work/ours.jfr")
    note visited "$(jq '.search | if .cut_short then 0 else .visited / 1e6 end' <<<"$report")"
    note stated "$(jq '.search.pause_ns / 1e6' <<<"$report")"
    paths=$(jfr print --events jdk.OldObjectSample "$work/theirs.jfr")
    [[ $paths == *'root = {'* ]] || die "the JDK found no path, so its pause is not that of a search"
done

heading 'A search for paths' Contrail 'the JDK'
row 'The longest pause, in ms' ours theirs '<= 1'
alone 'The pause that the report states, in ms' stated
alone 'Millions of objects visited in a whole search' visited ">= $OBJECTS / 1e6"
finish
