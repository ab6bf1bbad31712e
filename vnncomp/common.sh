# shellcheck shell=bash
# Shared by the three scripts that VNN-COMP's harness calls.

HARROW_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# expect_arguments COUNT USAGE ARGUMENTS...
expect_arguments() {
  if (($# - 2 != $1)) || [[ $3 != v1 ]]; then
    echo "usage: $0 $2" >&2
    exit 2
  fi
}

# Puts harrow on PATH without building it, unless it is there already.
find_harrow() {
  command -v harrow >/dev/null && return
  # shellcheck source=scripts/toolchain.sh
  source "$HARROW_ROOT/scripts/toolchain.sh"
  harrow_activate
}
