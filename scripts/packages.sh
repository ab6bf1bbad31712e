# shellcheck shell=bash
# Installs conda environments into Harrow's cache. Sourced by the other scripts.

harrow_cache() {
  printf '%s\n' "${HARROW_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/harrow}"
}

# The same as harrow_locked, where there is no flock: the lock is a link whose target names its holder.
harrow_locked_by_link() (
  local link=$1.holder holder told=
  shift
  until ln -s "$HOSTNAME:$BASHPID" "$link" 2>/dev/null; do
    if ! holder=$(readlink "$link"); then
      ln -s . "$link.$BASHPID" 2>/dev/null || break # there are no links either
      rm -f "$link.$BASHPID"
    elif [[ $holder == "$HOSTNAME":* && ! -e /proc/${holder##*:} ]]; then
      rm -f "$link" # its holder was killed
    else
      [[ -n $told ]] || echo "harrow: waiting for $holder; if that has ended, delete $link" >&2
      told=yes
      sleep 1
    fi
  done
  trap 'rm -f "$link"' EXIT
  "$@"
)

# Runs a command while holding the lock file $1, so that ranks or jobs that start together take turns.
harrow_locked() {
  local lock=$1
  shift
  # Some Lustre and NFS mounts refuse flock.
  # shellcheck disable=SC2094 # only the name of the lock is passed on
  (if flock 9 2>/dev/null; then "$@" 9>&-; else harrow_locked_by_link "$lock" "$@" 9>&-; fi) 9>"$lock"
}

harrow_create_environment() {
  local file=$1 prefix=$2
  [[ -e $prefix/.complete ]] && return 0
  local -a create
  if command -v micromamba >/dev/null; then
    create=(micromamba create --yes --root-prefix "$(harrow_cache)/mamba")
  elif command -v mamba >/dev/null; then
    create=(mamba env create --yes)
  elif command -v conda >/dev/null; then
    create=(conda env create)
  else
    echo "harrow: needs micromamba, mamba or conda on PATH; get one at https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    return 3
  fi
  echo "harrow: installing the packages of ${file##*/} into $prefix (once; a few minutes)" >&2
  rm -rf "$prefix" # what an interrupted install left
  "${create[@]}" --prefix "$prefix" --file "$file" >&2 </dev/null || return 3
  touch "$prefix/.complete"
}

# Prints the prefix that holds the packages of the environment file $1, installing them first if need be.
# The prefix is named after the package list, so checkouts with different pins do not disturb each other.
harrow_environment() {
  local file=$1 prefix
  prefix=$(harrow_cache)/env-$(grep -v '^ *#' "$file" | sha256sum | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    mkdir -p "$(harrow_cache)" || return 3
    harrow_locked "$prefix.lock" harrow_create_environment "$file" "$prefix" || return
  fi
  printf '%s\n' "$prefix"
}
