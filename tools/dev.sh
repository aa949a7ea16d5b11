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

# Prints the address from which apt gets Debian 12, without a final slash.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk '$2 == "bookworm" && $1 ~ /debian\/$/ && !found++ { sub("/$", "", $1); print $1 } END { exit !found }' ||
    fail "apt's sources name no mirror of Debian 12"
}

# Clang 22 came to Debian 12 through the security suite, which debootstrap leaves out.
add_security_suite() {
  local list=/etc/apt/sources.list.d/bookworm-security.list mirror
  # shellcheck disable=SC2016
  [[ $(apt-get indextargets --no-release-info --format '$(RELEASE)') != *bookworm-security* ]] || return 0
  mirror=$(debian_mirror)
  echo "dev: adding Debian's security suite, which has Clang 22, as $list" >&2
  echo "deb $mirror-security bookworm-security main" | as_root tee $list >/dev/null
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
  [[ ${missing[*]} != *-22* ]] || add_security_suite
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# run_bazel VERB ARGUMENT...: Bazel with the shared cache.
run_bazel() {
  local verb=$1
  shift
  bazel "$verb" --disk_cache="$cache/bazel" "$@"
}

# test_on_disk ARGUMENT...: runs `bazel test`.
test_on_disk() {
  run_bazel test --keep_going "$@"
}

# The same with each test's temporary files in memory, where Bazel's sandbox can mount a tmpfs.
# No test needs a disk to sync: the fault layer models what is durable.
test_in_memory() {
  local folder status=0
  folder=$(mktemp -d)
  # Some tests start processes as other users.
  chmod 1777 "$folder"
  TMPDIR=$folder test_on_disk --sandbox_tmpfs_path="$folder" "$@" || status=$?
  rm -rf "$folder"
  return "$status"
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

hip6_prefix() {
  conda_prefix hip6 hip-runtime-amd=6.3
}

# debian_download FOLDER SUITE APT_ARGUMENT...: runs apt-get on an empty system of Debian
# unstable or experimental, with FOLDER for what it downloads. Nothing is installed.
debian_download() {
  local folder=$1 suite=$2 mirror source
  shift 2
  mirror=$(debian_mirror) || exit
  mkdir -p "$folder"/{partial,apt/lists/partial,apt/none}
  # Experimental is no whole system: it lies on top of unstable.
  for source in unstable ${suite#unstable}; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $source main"
  done >"$folder/apt/sources.list"
  local apt=(apt-get -qq -t "$suite" -oAPT::Sandbox::User="$(id -un)" -oDebug::NoLocking=1
    -oDir::Etc::SourceList="$folder/apt/sources.list" -oDir::Etc::SourceParts="$folder/apt/none"
    -oDir::State="$folder/apt" -oDir::State::status=/dev/null
    -oDir::Cache="$folder/apt" -oDir::Cache::archives="$folder")
  (cd "$folder" && "${apt[@]}" update && "${apt[@]}" "$@") >&2 || fail "could not download from Debian $suite"
}

# unpack_all PREFIX: unpacks the packages in PREFIX/debs there, and marks it as complete.
unpack_all() {
  local package
  for package in "$1"/debs/*.deb; do dpkg-deb -x "$package" "$1" || fail "could not unpack $package"; done
  rm -r "$1/debs"
  touch "$1/.complete"
}

# rocm_prefix SUITE HIP_PACKAGE NAME=PACKAGE...: prints a folder with that suite's HIP, the C
# library that it needs and ROCm's headers, unpacked, and each other package as NAME.deb.
rocm_prefix() {
  local suite=$1 hip=$2 prefix=$cache/$1 package
  shift 2
  if [[ ! -e $prefix/.complete ]]; then
    rm -rf "$prefix"
    local debs=$prefix/debs
    debian_download "$debs" "$suite" install --download-only --no-install-recommends "$hip" libroctx64-4
    debian_download "$debs" "$suite" download "${@#*=}" lib{amdhip64,rocblas,rocrand,hipblaslt,hipblas-common}-dev
    for package in "$@"; do mv "$debs/${package#*=}"_*.deb "$prefix/${package%=*}.deb"; done
    unpack_all "$prefix"
  fi
  echo "$prefix"
}

# ROCm 6.4.
unstable_prefix() {
  rocm_prefix unstable libamdhip64-6 rocblas=librocblas4 hipblaslt=libhipblaslt1
}

# ROCm 7.2.
experimental_prefix() {
  rocm_prefix experimental libamdhip64-7 rocblas=librocblas5 hipblaslt=libhipblaslt1 rocrand=librocrand1
}

# Prints a folder with the packages that make a release of ROCm 7.2 with those of experimental_prefix.
release_packages() {
  local folder=$cache/release
  if [[ ! -e $folder/.complete ]]; then
    rm -rf "$folder"
    debian_download "$folder" experimental download hipcc rocminfo libamdhip64-{7,dev} libhiprtc{,-builtins}7 \
      libhsa-runtime{64-1,-dev} libamd-comgr{3,-dev} libroctx64-4 librocblas-dev librocsolver0 \
      libhipblas{3,-dev,-common-dev,lt-dev}
    debian_download "$folder" unstable download libfmt11
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# Debian's llama.cpp, unpacked with its ROCm and a shell.
llama_prefix() {
  local prefix=$cache/llama
  if [[ ! -e $prefix/.complete ]]; then
    rm -rf "$prefix"
    debian_download "$prefix/debs" unstable install --download-only --no-install-recommends llama.cpp-tools libggml0-backend-hip dash
    unpack_all "$prefix"
  fi
  echo "$prefix"
}

# debian_unpacked NAME PACKAGE...: prints a folder in which those packages of Debian 12 are unpacked.
debian_unpacked() {
  local prefix=$cache/$1
  shift
  if [[ ! -e $prefix/.complete ]]; then
    rm -rf "$prefix"
    mkdir -p "$prefix/debs"
    (cd "$prefix/debs" && apt-get -qq -oAPT::Sandbox::User="$(id -un)" download "$@") >&2 ||
      fail "could not download $*; run apt-get update"
    unpack_all "$prefix"
  fi
  echo "$prefix"
}

# Prints the path of Debian's nginx. It is unpacked, because installing it would start a web server.
debian_nginx() {
  local prefix
  prefix=$(debian_unpacked nginx nginx) || exit
  echo "$prefix/usr/sbin/nginx"
}

# Prints a folder with Debian's Lmod and Environment Modules. They are unpacked, because they conflict.
module_systems() {
  debian_unpacked modules lmod environment-modules
}
