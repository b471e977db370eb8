#!/bin/sh
# manual.sh NAME VERSION COMMAND...: prints a manual page, made of the tool's --help.
set -eu
name=$1 version=$2
shift 2
case $name in
asprof) summary='profile a running JVM, or any program from its start' ;;
*) summary='convert JFR recordings to flame graphs, pprof and OTLP' ;;
esac
help=$("$@" --help)
[ "$name" = jfrconv ] || help=$(printf '%s\n\nSending recordings\n%s' "$help" "$("$@" push --help | sed 's/^./  &/')")

printf '.TH %s 1 "" "Contrail %s"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.nf\n' "$name" "$version" "$name" "$summary"
# A short line that stands between an empty one and an indented one is a heading.
printf '%s\n' "$help" | sed 's/\\/\\e/g; s/-/\\-/g; s/^Usage: //' | awk '
    { line[NR] = $0 }
    END {
        for (i = 1; i <= NR; i++) {
            is_heading = i > 1 && line[i - 1] == "" && line[i] ~ /^[A-Z]/ && line[i + 1] ~ /^ /
            if (is_heading) sub(/:$/, "", line[i])
            print is_heading ? ".SH " toupper(line[i]) "\n.nf" : "\\&" line[i]
        }
    }'
printf '.fi\n.SH SEE ALSO\nThe manual is in share/doc/contrail/docs, beside share/man.\n'
