#!/usr/bin/env bash
# Builds a reader of recordings on the parser of Pyroscope.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"

say "Building the reader on Pyroscope's parser"
cd test/agent/pyroscope
[[ -z $(gofmt -l .) ]] || die "run gofmt -w test/agent/pyroscope"
go build -buildvcs=false -o "$CONTRAIL_CACHE/bin/pyroscope-reader" .
