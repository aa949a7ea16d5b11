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

# make_portable_packages TREE FOLDER: leaves the tarball and the rpm there.
make_portable_packages() {
  local name
  name=gfxdepot-$version-linux-$(uname -m)
  local top=$scratch/$name
  cp -r "$1" "$top"
  add_services "$top"
  make_portable "$top"
  # shellcheck disable=SC2154
  tar -C "$scratch" --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" \
    -czf "$2/$name-glibc$oldest_glibc.tar.gz" "$name"
  rpmbuild -bb --quiet -D "_topdir $scratch/rpm" -D "_dbpath $scratch/rpm/db" -D "_buildhost gfxdepot" -D "tree $top" \
    -D "gfxdepot_version $version" -D "oldest_glibc $oldest_glibc" \
    -D "use_source_date_epoch_as_buildtime 1" -D "clamp_mtime_to_source_date_epoch 1" packaging/rpm/gfxdepot.spec
  cp "$scratch"/rpm/RPMS/*/*.rpm "$2"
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

# Leaves what install_into makes in $scratch/tree.
start_packaging() {
  need build package
  scratch_folder
  umask 022
  SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
  export SOURCE_DATE_EPOCH
  install_into "$scratch/tree"
}

# Leaves in $scratch/packages the tarball, the rpm, their oldest C library, and a simulated driver for that.
package_for_tests() {
  local prefix
  start_packaging
  mkdir "$scratch/packages"
  chmod 755 "$scratch"
  make_portable_packages "$scratch/tree" "$scratch/packages"
  prefix=$(portable_prefix)
  build_portable "$prefix" "$scratch/driver.link" //testing/simulation:driver.so
  cp bazel-bin/testing/simulation/driver.so "$scratch/packages"
  cp -a "$(sysroot_in "$prefix")/lib64/." "$scratch/packages/glibc"
}

package_command() {
  start_packaging
  mkdir -p dist
  make_deb "$scratch/tree"
  make_portable_packages "$scratch/tree" dist
  make_windows_zip
  # That program would not find its libraries in bazel-bin.
  build_stamped //cli:gfxdepot
  ls -1 dist/gfxdepot[-_]"$version"[-_]*
}
