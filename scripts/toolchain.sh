# shellcheck shell=bash
# Activates the pinned packages and builds with them. Sourced by the other scripts, which set HARROW_ROOT.

# shellcheck source=scripts/packages.sh
source "$HARROW_ROOT/scripts/packages.sh"

# Installs the packages if need be, and puts them and the build's programs on PATH.
harrow_activate() {
  HARROW_PRESET=${HARROW_PRESET:-cpu}
  HARROW_PREFIX=$(harrow_environment "$HARROW_ROOT/environment.yml") || return
  HARROW_BUILD=$HARROW_ROOT/build/$HARROW_PRESET
  export HARROW_PREFIX HARROW_BUILD
  export PATH=$HARROW_BUILD/bin:$HARROW_PREFIX/bin:$PATH
  if [[ $(id -u) == 0 ]]; then # usual in containers; mpirun refuses root without these
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  fi
}

harrow_build_unlocked() {
  export CCACHE_DIR=${CCACHE_DIR:-$(harrow_cache)/ccache} CCACHE_BASEDIR=$HARROW_ROOT
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  if [[ $(cat "$HARROW_BUILD/.prefix" 2>/dev/null) != "$HARROW_ROOT $HARROW_PREFIX" ]]; then
    echo "harrow: configuring $HARROW_BUILD" >&2
    cmake -S "$HARROW_ROOT" --preset "$HARROW_PRESET" --fresh >"$HARROW_BUILD/configure.log" 2>&1 || {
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
