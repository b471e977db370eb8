#!/usr/bin/env bash
# Builds the receivers: an OpenTelemetry Collector, and a server that stands in for Pyroscope or misbehaves.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"

build_go_program test/fleet/receivers receivers
