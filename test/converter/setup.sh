#!/usr/bin/env bash
# Builds the checker, which reads OTLP and pprof with their official decoders.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"

build_go_program test/converter/checker profile-checker
