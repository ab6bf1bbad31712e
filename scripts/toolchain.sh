# shellcheck shell=bash
# Activates the pinned packages and builds with them. Sourced by the other scripts, which set HARROW_ROOT.

# shellcheck source=scripts/packages.sh
source "$HARROW_ROOT/scripts/packages.sh"

# Prints the CMake preset for this machine: cuda if it has a GPU and a driver that CUDA 13 serves, else cpu.
harrow_detect_preset() {
  local gpus driver capability name reason=
  gpus=$(nvidia-smi --query-gpu=driver_version,compute_cap,name --format=csv,noheader 2>/dev/null) || gpus=
  while IFS=', ' read -r driver capability name; do
    [[ $driver =~ ^[0-9]+\. && $capability =~ ^[0-9]+\.[0-9]$ ]] || continue
    if ((${driver%%.*} < 580)); then
      reason="CUDA 13 needs NVIDIA driver 580 and this is ${driver%%.*}"
    elif ((${capability/./} < 75)); then
      reason="CUDA 13 needs compute capability 7.5 and the $name has $capability"
    else
      echo cuda
      return
    fi
  done <<<"$gpus"
  [[ -z $reason ]] || echo "harrow: using the CPU build, as $reason; harrow-build-torch takes an older PyTorch" >&2
  echo cpu
}

# Installs the packages if need be, and puts them, the build's programs and analysis/ in reach.
# HARROW_PRESET, if set, chooses the build.
harrow_activate() {
  local preset=${HARROW_PRESET:-$(harrow_detect_preset)}
  case $preset in
    cpu | sanitize) HARROW_PREFIX=$(harrow_environment "$HARROW_ROOT/environment.yml") || return ;;
    # The override lets a login node without a GPU install for the compute nodes.
    cuda) HARROW_PREFIX=$(CONDA_OVERRIDE_CUDA=13.0 harrow_environment "$HARROW_ROOT/environment-cuda.yml") || return ;;
    *)
      echo "harrow: HARROW_PRESET must be cpu, cuda or sanitize, not '$preset'" >&2
      return 2
      ;;
  esac
  HARROW_BUILD=$HARROW_ROOT/build/$preset
  export HARROW_PREFIX HARROW_BUILD
  export PATH=$HARROW_BUILD/bin:$HARROW_PREFIX/bin:$PATH
  export PYTHONPATH=$HARROW_ROOT/analysis${PYTHONPATH:+:$PYTHONPATH}
  if [[ $(id -u) == 0 ]]; then # usual in containers; mpirun refuses root without these
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  fi
}

# Adds the sources that differ from the last commit to the build's list of them; see cmake/Batches.cmake.
harrow_note_edits() {
  local list=$HARROW_BUILD/edited-sources edited
  edited=$(git -C "$HARROW_ROOT" diff --relative --name-only HEAD -- '*.cpp' 2>/dev/null) || edited=
  [[ -e $list ]] || touch "$list"
  edited=$(grep -vxFf "$list" <<<"$edited") || return 0
  [[ -z $edited ]] || echo "$edited" >>"$list"
}

harrow_build_unlocked() {
  export CCACHE_DIR=${CCACHE_DIR:-$(harrow_cache)/ccache} CCACHE_BASEDIR=$HARROW_ROOT CCACHE_DEPEND=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  harrow_note_edits
  if [[ $(cat "$HARROW_BUILD/.prefix" 2>/dev/null) != "$HARROW_ROOT $HARROW_PREFIX" ]]; then
    echo "harrow: configuring $HARROW_BUILD" >&2
    cmake -S "$HARROW_ROOT" --preset "${HARROW_BUILD##*/}" --fresh >"$HARROW_BUILD/configure.log" 2>&1 || {
      cat "$HARROW_BUILD/configure.log" >&2
      return 3
    }
    echo "$HARROW_ROOT $HARROW_PREFIX" >"$HARROW_BUILD/.prefix"
  fi
  if [[ $(ninja -C "$HARROW_BUILD" -n "$@" 2>&1) != *"no work to do"* ]]; then
    ninja -C "$HARROW_BUILD" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" >&2 || return 3
  fi
}

# Brings the given targets up to date, silently if they already are. Progress goes to stderr.
harrow_build() {
  mkdir -p "$HARROW_BUILD" || return 3
  (harrow_locked "$HARROW_BUILD/.lock" harrow_build_unlocked "$@")
}
