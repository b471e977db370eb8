#!/usr/bin/env bash
# The memory that a recording of javac adds, the size of its file, and how they grow with its length.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly ROUNDS=3 SHORT_SECONDS=3 LONG_SECONDS=30
readonly CONTEXT_BYTES=7 # of a sample that has no context
compile_java examples/compiler/CompileLoop.java bench/recording/Footprint.java
options=start,quiet,event=cpu,interval=1ms,file=$work
declare -A flags=([none]=-Dprofiler=none [contrail]=-agentpath:$(library contrail)=$options/contrail.jfr
    [peer]=-agentpath:$(library peer)=$options/peer.jfr
    [jdk]="-XX:StartFlightRecording=settings=profile,filename=$work/jdk.jfr")

# compile PROFILER SECONDS. C2 is off, since its own memory differs from run to run by more than a profiler adds.
compile() {
    java -Xms256m -Xmx256m -XX:+AlwaysPreTouch -XX:+UseSerialGC -XX:TieredStopAtLevel=1 "${flags[$1]}" -cp "$work" \
        Footprint "$2" | tail -1 >"$work/$1.said"
}

# take PROFILER LENGTH
take() {
    local peak writer samples
    read -r peak writer <"$work/$1.said"
    samples=$(events_in "$work/$1.jfr" ExecutionSample)
    note "memory-$1-$2" "($peak - $(cut -d' ' -f1 "$work/none.said")) / 1024"
    note "bytes-$1-$2" "$(stat -c %s "$work/$1.jfr") / $samples - (\"$1\" == \"contrail\") * $CONTEXT_BYTES"
    note "writer-$1-$2" "$writer / 1000 / $samples"
}

for ((round = 0; round < ROUNDS; round++)); do
    for seconds in $SHORT_SECONDS $LONG_SECONDS; do
        # In pairs, one on each core.
        for pair in 'none jdk' 'contrail peer'; do
            compile "${pair% *}" "$seconds" &
            compile "${pair#* }" "$seconds"
            wait $!
        done
        for profiler in contrail peer jdk; do take "$profiler" "$seconds"; done
    done
done
heading "$LONG_SECONDS s of javac at 1 ms" Contrail other
row 'Memory added, MiB, beside async-profiler' memory-{contrail,peer}-$LONG_SECONDS '< 1'
row "The same, beside the JDK's recorder at its 10 ms" memory-{contrail,jdk}-$LONG_SECONDS
alone 'The same, by itself' memory-contrail-$LONG_SECONDS '<= 64'
row 'Bytes a sample, beside async-profiler' bytes-{contrail,peer}-$LONG_SECONDS '<= 1'
heading 'Ten times the length' "$LONG_SECONDS s" "$SHORT_SECONDS s"
row 'Memory added, MiB' memory-contrail-{$LONG_SECONDS,$SHORT_SECONDS} '<= 10'
row "The recorder's µs for a sample" writer-contrail-{$LONG_SECONDS,$SHORT_SECONDS} '<= 1'
row 'Bytes a sample' bytes-contrail-{$LONG_SECONDS,$SHORT_SECONDS} '<= 1'
finish
