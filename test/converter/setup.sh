#!/usr/bin/env bash
# Builds the checker, which reads OTLP and pprof with their official decoders.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"

say "Building the checker of OTLP and pprof"
cd test/converter/checker
[[ -z $(gofmt -l .) ]] || die "run gofmt -w test/converter/checker"
go build -buildvcs=false -o "$CONTRAIL_CACHE/bin/profile-checker" .
