#!/usr/bin/env bash
# What continuous profiling adds to a JVM: bytes on the wire, and the CPU and memory of writing and sending them.
# The target: under 1% of a core.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"

readonly WARM_UP=15 SPAN=40 # seconds; the span holds four uploads
need_packages go
test/fleet/setup.sh
work=$(mktemp -d)
"$CONTRAIL_CACHE/bin/receivers" server >"$work/received" &
receiver=$!
trap 'kill $receiver; rm -rf "$work"' EXIT
classes=$work:build/jar/contrail.jar
javac -cp "$classes" -d "$work" examples/compiler/CompileLoop.java examples/demo/Shop.java
url=$(awk '$1 == "listening" { print $2 }' "$work/received")

# totals JVM SENDER: the bytes received, and the nanoseconds of CPU of the writer thread and of the sender.
totals() {
    local writer
    writer=$(dirname "$(grep -ls 'Contrail writer' /proc/"$1"/task/*/comm || true)")
    awk '$1 == "request" { bytes += $5 } END { printf "%d ", bytes }' "$work/received"
    echo "$(cut -d' ' -f1 "$writer/schedstat") $(cut -d' ' -f1 "/proc/$2/schedstat")"
}

# measure TITLE PROGRAM SOURCES
measure() {
    local jvm sender before after memory spool=$work/$2-$3
    java "-agentpath:build/lib/libcontrail.so=start,quiet,${3//+/,},spool=$spool" -cp "$classes" "$2" \
        $((WARM_UP + SPAN + 2)) >/dev/null &
    jvm=$!
    no_proxy='*' build/bin/asprof push --collector "$url" --spool "$spool" 2>/dev/null &
    sender=$!
    sleep $WARM_UP
    before=$(totals $jvm $sender)
    sleep $SPAN
    after=$(totals $jvm $sender)
    memory=$(awk '/^RssAnon|^VmHWM/ { printf "%d ", $2 }' /proc/$sender/status)
    wait $jvm
    kill $sender
    wait $sender
    echo "$before $after $memory" | awk -v title="$1" -v span=$SPAN '{
        bytes = ($4 - $1) / span; writer = ($5 - $2) / span / 1e7; sender = ($6 - $3) / span / 1e7
        met = writer + sender < 1
        printf "%-34s %5.1f kB %8.3f %8.3f %8.1f %8.1f %8.1f %8.1f%s\n", title, bytes * 10 / 1e3, writer, sender,
            $7 / 1024, $8 / 1024, bytes * 1e4 / 1e6, (writer + sender) * 100, met ? "" : "  MISSED"
        exit !met }'
}

printf '%-34s %s\n' "" "    Each   Writer   Sender   Sender's MiB      10,000 JVMs" \
    "" "  upload     % of a core     peak  at rest     MB/s    cores"
status=0
measure "A shop, CPU" Shop cpu || status=1
measure "A shop, CPU, wall, alloc and locks" Shop cpu+wall+alloc+lock || status=1
measure "javac at full speed, CPU" CompileLoop cpu || status=1
exit $status
