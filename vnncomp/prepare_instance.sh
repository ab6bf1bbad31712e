#!/usr/bin/env bash
# prepare_instance.sh v1 BENCHMARK MODEL SPEC: Harrow converts nothing, so this only starts it once, which
# brings its libraries into the file cache. A failure here would skip the whole benchmark.
set -euo pipefail

# shellcheck source=vnncomp/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
expect_arguments 4 "v1 BENCHMARK MODEL SPEC" "$@"
find_harrow
harrow --version
