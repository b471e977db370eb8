#!/usr/bin/env bash
# What javac, Lucene and an HTTP service on H2 lose under CPU, allocation and lock sampling, with both cores busy.
# A target counts as missed if the gap is over twice its standard error.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly ROUNDS=${CONTRAIL_BENCH_ROUNDS:-24}
path=$work:$(jars async-profiler h2 lucene-core)
compile_java -cp "$path" bench/programs/*.java
declare -A libraries=([contrail]=$(library contrail) [peer]=$(library peer) [jdk]=jdk)

# estimate PROFILER RATE COLUMN: the mean of the middle 80% of the rounds, and its standard error.
estimate() {
    awk -v rate="$2" -v column="$3" '$1 == rate { print $column }' "$work/$1" | sort -g | awk '
        { value[NR] = $1 }
        END {
            cut = int(NR / 10)
            for (i = 1; i <= NR; i++) {
                if (i > cut && i <= NR - cut) kept += value[i]
                held = value[i <= cut ? cut + 1 : i > NR - cut ? NR - cut : i]
                sum += held
                squares += held ^ 2
            }
            printf "%.1f %.1f\n", kept / (NR - 2 * cut), sqrt((squares - sum ^ 2 / NR) * NR / (NR - 1)) / (NR - 2 * cut)
        }'
}

printf '%-40s %15s %15s %15s  %s\n' "% and its standard error, $ROUNDS rounds" Contrail async-profiler "The JDK's" target
for program in javac Lucene H2; do
    for profiler in contrail peer jdk; do
        java -Xms1g -Xmx1g -XX:+AlwaysPreTouch -cp "$path" Overhead "$program" "${libraries[$profiler]}" "$work" \
            "$ROUNDS" >"$work/$profiler"
    done
    for measure in '2 throughput lost' '3 p99 added'; do
        for rate in default 1ms; do
            read -r ours error < <(estimate contrail "$rate" "${measure%% *}")
            read -r theirs their_error < <(estimate peer "$rate" "${measure%% *}")
            read -r jdk jdk_error < <(estimate jdk "$rate" "${measure%% *}")
            printf '%-40s' "$program, ${measure#* }, $rate"
            printf ' %9s ± %3s' "$ours" "$error" "$theirs" "$their_error" "$jdk" "$jdk_error"
            no_worse="$ours - ($theirs) <= 2 * sqrt($error ^ 2 + $their_error ^ 2)"
            if [[ $rate == default && $measure == *lost ]]; then
                judge "$no_worse && $ours - 1 <= 2 * $error" 'no worse, and under 1'
            else
                judge "$no_worse" 'no worse'
            fi
        done
    done
done
finish
