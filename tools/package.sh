# shellcheck shell=bash
# ./dev install and ./dev package.

version=$(<VERSION)

# Sets `scratch` to a new folder that is removed at exit.
scratch_folder() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# install_into PREFIX: the program, its checker, manuals, completions and API.
install_into() {
  local prefix=$1
  build_stamped //cli:gfxdepot //tools/reference:write_reference
  install -Ds -t "$prefix/bin" bazel-bin/cli/gfxdepot
  install -Ds -t "$prefix/libexec/gfxdepot" bazel-bin/cli/gfxdepot-gpucheck
  bazel-bin/tools/reference/write_reference "$prefix"
  install -Dm644 -t "$prefix/share/gfxdepot/proto" proto/*.proto
  install -Dm644 -t "$prefix/share/doc/gfxdepot" README.md CHANGELOG.md
  cp -rT --no-preserve=mode docs "$prefix/share/doc/gfxdepot/docs"
  cp -rT --no-preserve=mode packaging/examples "$prefix/share/doc/gfxdepot/examples"
}

# add_services PREFIX: systemd's files, for an installation that is not the .deb.
add_services() {
  install -Dm644 -t "$1/share/gfxdepot/systemd" packaging/systemd/*
}

install_command() {
  local prefix
  case "$#:${1-}" in
    0:) prefix=/usr/local ;;
    1:--prefix=?*) prefix=${1#*=} ;;
    2:--prefix) prefix=${2:?} ;;
    *) fail "usage: ./dev install [--prefix DIR]" ;;
  esac
  [[ $prefix == /* ]] || prefix=$INVOKED_IN/$prefix
  need build
  scratch_folder
  install_into "$scratch/tree"
  add_services "$scratch/tree"
  # A running program cannot be written over, but it can be replaced.
  local copy=(cp -rT --remove-destination "$scratch/tree" "$prefix")
  if mkdir -p "$prefix" 2>/dev/null && [[ -w $prefix ]]; then "${copy[@]}"; else as_root "${copy[@]}"; fi
  echo "Installed $prefix/bin/gfxdepot"
}

# make_deb TREE: TREE is what install_into made.
make_deb() {
  local source=$scratch/deb/gfxdepot
  mkdir -p "$source"
  cp -r packaging/debian packaging/systemd "$source"
  cp -r "$1" "$source/usr"
  cat >"$source/debian/changelog" <<END
gfxdepot ($version) bookworm; urgency=medium

  * $("$1/bin/gfxdepot" --version)

 -- $(sed -n 's/^Maintainer: //p' packaging/debian/control)  $(date -Ru -d "@$SOURCE_DATE_EPOCH")
END
  (cd "$source" && dpkg-buildpackage --build=binary --no-sign >"$scratch/deb/log" 2>&1) ||
    fail "could not build the .deb: $(tail -n 20 "$scratch/deb/log")"
  lintian --allow-root --fail-on error "$scratch"/deb/*.deb
  cp "$scratch"/deb/*.deb dist
}

# The files that PROGRAM loads, but for glibc's, which must be the host's own.
carried_libraries() {
  env -u LD_LIBRARY_PATH -u LD_PRELOAD ldd "$1" | awk '$2 == "=>" { print $3 }' |
    grep -vFf <(dpkg-query -L libc6 | grep -o '/[^/]*\.so[.0-9]*$')
}

# make_tarball TREE
make_tarball() {
  local name library package glibc
  name=gfxdepot-$version-linux-$(uname -m)
  local top=$scratch/$name
  cp -r "$1" "$top"
  add_services "$top"
  for library in $(carried_libraries "$top/bin/gfxdepot"); do
    install -Dm644 -t "$top/lib/gfxdepot" "$library"
    package=$(dpkg-query -S "*/$(basename "$(realpath "$library")")" | sed -n '1s/:.*//p')
    install -Dm644 "/usr/share/doc/$package/copyright" "$top/share/doc/gfxdepot/licenses/$package"
  done
  # Unlike RUNPATH, RPATH holds for the libraries' own needs and comes before LD_LIBRARY_PATH.
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib/gfxdepot' "$top/bin/gfxdepot"
  if carried_libraries "$top/bin/gfxdepot" | grep -v "^$top/"; then
    fail "the tarball's program takes those libraries from this machine"
  fi
  glibc=$(objdump -p "$top"/{bin,lib/gfxdepot,libexec/gfxdepot}/* | grep -oP ' GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
  tar -C "$scratch" --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" \
    -czf "dist/$name-glibc$glibc.tar.gz" "$name"
}

# The notices of all that is linked into the programs for Windows.
add_windows_licenses() {
  local package
  cp -r "$GFXDEPOT_WINDOWS_PREFIX/licenses" "$1"
  for package in gcc-mingw-w64-base libcli11-dev libmsgpack-cxx-dev libz-mingw-w64-dev mingw-w64-common; do
    cp "/usr/share/doc/$package/copyright" "$1/licenses/${package%-dev}.txt"
  done
  # Debian's notices name the usual licences in place of quoting them.
  grep -rhoP '/usr/share/common-licenses/\K[\w.-]*\w' "$1/licenses" | sort -u | while read -r package; do
    [[ ! -e /usr/share/common-licenses/$package ]] || install -Dm644 "/usr/share/common-licenses/$package" "$1/licenses/common-licenses/$package.txt"
  done
}

# Its files lie at its top, since Explorer makes a folder for them.
make_windows_zip() {
  local top=$scratch/windows zip=$PWD/dist/gfxdepot-$version-windows-x86_64.zip
  drop_outdated_windows_libraries
  need_windows
  build_stamped //cli:windows
  install -D -t "$top" bazel-bin/cli/for-windows/*.exe
  sed 's/$/\r/' packaging/windows/README.txt >"$top/README.txt"
  cp docs/windows.md "$top"
  add_windows_licenses "$top"
  find "$top" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
  rm -f "$zip"
  (cd "$top" && find . -type f | LC_ALL=C sort | TZ=UTC zip -qX9 "$zip" -@)
}

package_command() {
  need build package
  scratch_folder
  umask 022
  SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
  export SOURCE_DATE_EPOCH
  install_into "$scratch/tree"
  mkdir -p dist
  make_deb "$scratch/tree"
  make_tarball "$scratch/tree"
  make_windows_zip
  ls -1 dist/gfxdepot[-_]"$version"[-_]*
}
