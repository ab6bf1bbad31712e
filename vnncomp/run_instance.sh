#!/usr/bin/env bash
# run_instance.sh v1 BENCHMARK MODEL SPEC RESULT_FILE TIMEOUT: writes sat and a counterexample, timeout, unknown
# or error, and exits with 0 in each case. MODEL is a file, or a list such as [('f', 'a.onnx'), ('g', 'b.onnx')].
set -euo pipefail

# shellcheck source=vnncomp/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
expect_arguments 6 "v1 BENCHMARK MODEL SPEC RESULT_FILE TIMEOUT" "$@"
model=$3 spec=$4 result=$5 timeout=$6
[[ $model == [/[]* ]] || model=./$model

# A late answer scores nothing, and starting and writing take up to two seconds.
budget=$(LC_ALL=C awk -v t="$timeout" 'BEGIN { print (t > 4 ? t - 2 : t / 2) }')
echo timeout >"$result"
if ! { find_harrow && harrow verify --network "$model" --timeout "$budget" -- "$spec" >"$result.part"; }; then
  echo error >"$result.part"
fi
sed -i '1s/^timed-out$/timeout/' "$result.part"
mv -f -- "$result.part" "$result"
