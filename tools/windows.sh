# shellcheck shell=bash
# Building for Windows, and running what is built under Wine.

# The releases of Debian 12, so that both systems parse and compress alike. libcurl carries gRPC here,
# and its HTTP/2 was being rewritten in Debian 12's release, so that one is Debian 13's.
windows_sources=(bookworm:{abseil,bzip2,libarchive,libzip,libzstd,nghttp2,openssl,protobuf,re2,xz-utils} trixie:curl)

# The folder of those libraries, which is named for their recipe. Bazel's toolchain reads it.
# shellcheck disable=SC2154
GFXDEPOT_WINDOWS_PREFIX=$cache/windows/$(cat tools/windows/{build_libraries.sh,call_once.cc,clang.cfg,toolchain.cmake} \
  <(echo "${windows_sources[@]}") | sha256sum | cut -c-12)
export GFXDEPOT_WINDOWS_PREFIX

# Prints the folder of a new Windows, of which each test gets a copy. Making one takes a quarter of a minute.
wine_template() {
  local folder
  folder=$cache/wine/$(dpkg-query -W -f '${Version}' wine64)
  if [[ ! -e $folder/.complete ]]; then
    rm -rf "$folder"
    mkdir -p "$folder/home"
    HOME=$folder/home WINEPREFIX=$folder tools/windows/wine wineboot --init </dev/null >&2 || fail "could not set Wine up"
    TMPDIR=$folder WINEPREFIX=$folder /usr/lib/wine/wineserver --wait
    # The registry's would win over the one that tools/windows/wine gives.
    sed -i '/^"TMP"=/d' "$folder"/*.reg
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# debian_sources FOLDER SUITE APT_ARGUMENT...: `apt-get source` in FOLDER, with that suite's security updates.
debian_sources() {
  local folder=$1 suite=$2 state=$1/apt/$2 mirror
  mirror=$(debian_mirror) || exit
  local apt=(apt-get -qq -oAPT::Sandbox::User="$(id -un)" -oDebug::NoLocking=1 -oDir::State="$state" -oDir::Cache="$state"
    -oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts="$state/none" -oDir::State::status=/dev/null)
  if [[ ! -d $state ]]; then
    mkdir -p "$state"/{lists/partial,none}
    printf 'deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s main\n' \
      "$mirror $suite" "$mirror-security $suite-security" >"$state/sources.list"
    "${apt[@]}" update >&2 || return
  fi
  (cd "$folder" && "${apt[@]}" source --only-source "${@:3}")
}

# unpack_windows_source FOLDER SUITE PACKAGE: as FOLDER/PACKAGE, with Debian's patches.
unpack_windows_source() {
  if ! debian_sources "$1" "$2" --download-only "$3"; then
    echo "dev: the mirror lacks the newest source of $3, so taking that of Debian's last point release" >&2
    rm -f "$1/$3"_*
    debian_sources "$1" "$2" --download-only "$3/$2" || fail "could not download the source of $3"
  fi
  dpkg-source -q --no-check -x "$1/$3"_*.dsc "$1/$3" || fail "could not unpack the source of $3"
}

# Installs mingw-w64 and Wine, and builds the libraries unless the cache has them.
need_windows() {
  local prefix=$GFXDEPOT_WINDOWS_PREFIX source package
  need build test windows
  if [[ ! -e $prefix/.complete ]]; then
    echo "dev: building the libraries for Windows, once" >&2
    rm -rf "$prefix"
    mkdir -p "$prefix"/{licenses,work}
    for source in "${windows_sources[@]}"; do
      package=${source#*:}
      unpack_windows_source "$prefix/work" "${source%:*}" "$package" >&2
      cp "$prefix/work/$package/debian/copyright" "$prefix/licenses/$package.txt"
    done
    (cd "$prefix/work" && printf '%s\n' *.dsc >../sources.txt && "$OLDPWD/tools/windows/build_libraries.sh" "$prefix") >&2 ||
      fail "could not build the libraries for Windows; the logs are in $prefix/work"
    rm -r "$prefix/work"
    touch "$prefix/.complete"
  fi
}

# What is given to others must not carry a fault that Debian has mended since the libraries were built.
drop_outdated_windows_libraries() {
  local prefix=$GFXDEPOT_WINDOWS_PREFIX source newest
  [[ -e $prefix/.complete ]] || return 0
  for source in "${windows_sources[@]}"; do
    newest=$(debian_sources "$prefix/work" "${source%:*}" --print-uris "${source#*:}" | awk '$2 ~ /\.dsc$/ { print $2 }')
    grep -qxF "$newest" "$prefix/sources.txt" || rm -f "$prefix/.complete"
  done
  rm -r "$prefix/work"
}
