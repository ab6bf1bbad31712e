#!/usr/bin/env bash
# install_tool.sh v1: installs Harrow's packages and builds it. It needs micromamba, mamba or conda.
set -euo pipefail

# shellcheck source=vnncomp/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
expect_arguments 1 "v1" "$@"
"$HARROW_ROOT/scripts/harrow" --version
