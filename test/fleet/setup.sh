#!/usr/bin/env bash
# Builds the receivers: an OpenTelemetry Collector, and a server that stands in for Pyroscope or misbehaves.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"

say "Building the OpenTelemetry Collector and the other receivers"
cd test/fleet/receivers
[[ -z $(gofmt -l .) ]] || die "run gofmt -w test/fleet/receivers"
go build -o "$CONTRAIL_CACHE/bin/receivers" .
