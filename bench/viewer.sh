#!/usr/bin/env bash
# The page's size and speed, beside async-profiler's page of the same recording.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../scripts/lib/setup.sh"

test/viewer/setup.sh
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
node bench/viewer.js "$folder" build/bin/jfrconv "$CONTRAIL_CACHE/jars/jfr-converter.jar"
