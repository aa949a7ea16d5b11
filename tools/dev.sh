# shellcheck shell=bash
# What ./dev and its sub-commands under tools/ share. Source it from the top of the checkout.

# Builds, lint verdicts and downloads outlive the checkout here.
cache=${GFXDEPOT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gfxdepot}

fail() {
  echo "dev: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need GROUP...: installs what is missing of those groups of tools/packages.txt.
need() {
  local group package missing=()
  while read -r group package; do
    [[ " $* " == *" $group "* && -n $package ]] || continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done <tools/packages.txt
  ((${#missing[@]})) || return 0
  echo "dev: installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# run_bazel VERB ARGUMENT...: Bazel with the shared cache.
run_bazel() {
  local verb=$1
  shift
  bazel "$verb" --disk_cache="$cache/bazel" "$@"
}

# build_stamped TARGET...: builds with the commit in `gfxdepot --version`.
build_stamped() {
  run_bazel build --embed_label="$(git describe --always --abbrev=12 --dirty --exclude='*' 2>/dev/null || echo unknown)" "$@"
}

# conda_prefix NAME SPEC...: prints a folder in which those conda-forge packages are installed.
conda_prefix() {
  local prefix=$cache/conda/$1
  shift
  if [[ ! -e $prefix/.complete ]]; then
    command -v micromamba >/dev/null || fail "this needs micromamba on PATH, to install $* from conda-forge"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || fail "could not install $*"
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}
