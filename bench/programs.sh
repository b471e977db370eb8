#!/usr/bin/env bash
# What profiling adds to the CPU time and the 99th percentile of real programs. programs/Overhead.java has the method.
# A target counts as missed if the gap is over twice its standard error. The column "core" is the share that the two
# JVMs had. If other work or the JIT compilers took much of it, the costs for each second weigh too much.
#
#   bench/programs.sh                          every program, beside async-profiler, with the targets
#   bench/programs.sh PROGRAM                  one of H2, javac, Lucene and Spring
#   bench/programs.sh PROGRAM OPTIONS...       a trial, such as: H2 off event=cpu,alloc peer:event=cpu,alloc
#
# The options "off" are the control. A round takes 8 s for each set of options. CONTRAIL_BENCH_ROUNDS (20) is their
# number, CONTRAIL_BENCH_WARM_UP (180) the seconds before them, and CONTRAIL_BENCH_CORE (the last) their core.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
source "$(dirname "$0")/../scripts/lib/bench.sh"

readonly ROUNDS=${CONTRAIL_BENCH_ROUNDS:-20} WARM_UP=${CONTRAIL_BENCH_WARM_UP:-180}
readonly CORE=${CONTRAIL_BENCH_CORE:-$(taskset -pc $$ | grep -o '[0-9]*$')}
readonly PROGRAMS=(H2 javac Lucene Spring) ALL=event=cpu,alloc,lock,wall LEAKS=live,memory
((ROUNDS > 1)) || die "an error needs at least two rounds"
[[ $# == 0 || " ${PROGRAMS[*]} " == *" $1 "* ]] || die "there is no program '$1'; the programs are ${PROGRAMS[*]}"
path=$work:$(jars async-profiler h2 lucene-core)
compile_java -cp "$path" bench/programs/*.java

add_spring() {
    need_spring boot3
    path+=$(printf ':%s' "$CONTRAIL_CACHE"/boot3/tomcat/*.jar)
    compile_java -proc:none -cp "$path" bench/programs/spring/Shop.java
}

# estimate PROFILER OPTIONS COLUMN: the mean of the middle 80% of the rounds, and its standard error.
estimate() {
    awk -v options="$2" -v column="$3" '$1 == options { print $column }' "$work/$1.rounds" | sort -g | awk '
        { value[NR] = $1 }
        END {
            cut = int(NR / 10)
            for (i = 1; i <= NR; i++) {
                if (i > cut && i <= NR - cut) kept += value[i]
                held = value[i <= cut ? cut + 1 : i > NR - cut ? NR - cut : i]
                sum += held
                squares += held ^ 2
            }
            printf "%.2f %.2f\n", kept / (NR - 2 * cut), sqrt((squares - sum ^ 2 / NR) * NR / (NR - 1)) / (NR - 2 * cut)
        }'
}

# compare PROGRAM PROFILER OPTIONS...: measures, and prints a line for each set of options.
compare() {
    local options cpu cpu_error p99 p99_error stated core
    (($# > 2)) || return 0
    java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$path" Overhead "$1" "$(library "$2")" "$work" "$CORE" \
        "$WARM_UP" "$ROUNDS" "${@:3}" >"$work/$2.rounds"
    for options in "${@:3}"; do
        read -r cpu cpu_error < <(estimate "$2" "$options" 2)
        read -r p99 p99_error < <(estimate "$2" "$options" 3)
        read -r stated _ < <(estimate "$2" "$options" 4)
        read -r core _ < <(estimate "$2" "$options" 5)
        [[ $2 == contrail && $options != off ]] || stated=
        printf '%-52s %7s ± %5s %7s ± %5s %8s %6.0f\n' "$1, $2, $options" "$cpu" "$cpu_error" "$p99" "$p99_error" \
            "$stated" "$core"
    done
}

# check TITLE CONDITION
check() {
    printf '%-52s' "  $1"
    judge "$2" ''
}

check_targets() {
    local cpu error p99 p99_error stated theirs their_error core
    read -r core _ < <(estimate contrail $ALL 5)
    check 'The two JVMs had most of the core' "$core >= 75"
    read -r cpu error < <(estimate contrail off 2)
    check 'The control is 0' "($cpu) ^ 2 <= (3 * $error) ^ 2"
    if [[ $1 == H2 ]]; then
        read -r cpu error < <(estimate contrail event=cpu 2)
        check 'event=cpu adds at most 1%' "$cpu - 1 <= 2 * $error"
        read -r cpu error < <(estimate contrail $LEAKS 2)
        check 'live and memory add at most 2%' "$cpu - 2 <= 2 * $error"
    fi
    if [[ $1 == Spring ]]; then
        read -r cpu error < <(estimate contrail requests 2)
        check 'requests adds at most 2%' "$cpu - 2 <= 2 * $error"
    fi
    read -r cpu error < <(estimate contrail $ALL 2)
    read -r p99 p99_error < <(estimate contrail $ALL 3)
    read -r stated _ < <(estimate contrail $ALL 4)
    read -r theirs their_error < <(estimate peer $ALL 2)
    check 'All four add at most 2%' "$cpu - 2 <= 2 * $error"
    check "They add at most a quarter of the peer's" "$cpu - ($theirs) / 4 <= 2 * sqrt($error ^ 2 + ($their_error / 4) ^ 2)"
    check 'They add at most 3% to the p99' "$p99 - 3 <= 2 * $p99_error"
    check 'The stated cost is within a factor of two' "2 * $stated >= $cpu - 2 * $error && $stated / 2 <= $cpu + 2 * $error"
}

printf '%-52s %15s %15s %8s %6s\n' "% added and its standard error, $ROUNDS rounds" CPU p99 stated core
for program in "${PROGRAMS[@]}"; do
    [[ ${1:-$program} == "$program" ]] || continue
    [[ $program != Spring ]] || add_spring
    sets=("${@:2}")
    if (($# < 2)); then
        sets=(off "$ALL" "peer:$ALL")
        [[ $program != Spring ]] || sets+=(requests)
        [[ $program != H2 ]] || sets+=(event=cpu peer:event=cpu "$LEAKS")
    fi
    ours=() peers=()
    for options in "${sets[@]}"; do
        if [[ $options == peer:* ]]; then peers+=("${options#peer:}"); else ours+=("$options"); fi
    done
    compare "$program" contrail "${ours[@]}"
    compare "$program" peer "${peers[@]}"
    (($# > 1)) || check_targets "$program"
done
finish
