# shellcheck shell=bash
# The programs for the tarball and the rpm: the usual objects, linked again against an old C library.
#
# Debian's shared libraries are bound to its own glibc, but its static ones to none. What Debian
# has only as a shared library, or with many others, comes from conda-forge, which builds for old systems.

oldest_glibc=2.28
static_libraries=('absl_*' address_sorting archive bz2 cares ctemplate gpr grpc grpc++ lzma nettle protobuf pugixml re2 sqlite3 upb z zstd)
conda_libraries=(atomic crypto curl gcc_s gnutls microhttpd pq ssl stdc++ systemd zip)
# It asks little of glibc.
shared_libraries=(prometheus-cpp-core)

# Prints the folder of that C library, and of conda-forge's others.
portable_prefix() {
  # A library must not look for its settings in the builder's cache.
  CONDA_OVERRIDE_GLIBC=$oldest_glibc conda_prefix portable --relocate-prefix /usr "sysroot_linux-64=$oldest_glibc" \
    lib{gcc,stdcxx}-devel_linux-64=12 gnutls libcurl libmicrohttpd libpq libstdcxx libsystemd0 libzip openssl=3
}

# sysroot_in PREFIX
sysroot_in() {
  echo "$1/x86_64-conda-linux-gnu/sysroot"
}

# debian_files NAME...: the files of those libraries, where a name ends in .a or .so.
debian_files() {
  local name
  for name in "$@"; do
    compgen -G "/usr/lib/x86_64-linux-gnu/lib$name" || fail "Debian's lib$name is not installed"
  done
}

# build_portable PREFIX FOLDER TARGET...: FOLDER is new, so that no link is taken from the cache.
build_portable() {
  local prefix=$1 folder=$2 name files
  mkdir "$folder"
  files=$(debian_files "${static_libraries[@]/%/.a}" "${shared_libraries[@]/%/.so}")
  xargs ln -s -t "$folder" <<<"$files"
  for name in "${conda_libraries[@]}"; do
    ln -s "$(compgen -G "$prefix/lib/lib$name.so.*" | sort | sed -n 1p)" "$folder/lib$name.so"
  done
  clang++-22 -O2 -fPIC -fvisibility=hidden -c tools/bazel/old_glibc.cc -o "$folder/old_glibc.o"
  # Hidden, the static libraries' symbols do not stand in for those that the shared ones bring.
  local options=("--sysroot=$(sysroot_in "$prefix")" "--gcc-install-dir=$(echo "$prefix"/lib/gcc/*/12*)" "-L$folder"
    '-Wl,--exclude-libs,ALL' "$folder/old_glibc.o" -lbz2 -lnettle -ldl '-Wl,--no-as-needed,-lpthread,--as-needed')
  build_stamped "${options[@]/#/--linkopt=}" "${@:3}"
}

# add_notice FILE FOLDER: copies the licence of the package, Debian's or conda-forge's, that has the file.
add_notice() {
  local file=$1 folder=$2 package record
  if [[ $file == /usr/lib/* ]]; then
    package=$(dpkg-query -S "$(realpath "$file")" | sed -n '1s/:.*//p')
    install -Dm644 "/usr/share/doc/$package/copyright" "$folder/${package%-dev}"
    return
  fi
  record=$(grep -lF "\"lib/${file##*/}\"" "${file%/lib/*}"/conda-meta/*.json | sed -n 1p)
  mkdir -p "$folder"
  {
    jq -r '"\(.name) \(.version), as conda-forge builds it: \(.license)\n"' "$record"
    find "$(jq -r .extracted_package_dir "$record")/info/licenses" -type f -print0 2>/dev/null | sort -z | xargs -0r cat || true
  } >"$folder/$(jq -r .name "$record")"
}

# carry_libraries PREFIX FILE TOP: copies all that FILE needs, but for glibc, into the tree at TOP.
carry_libraries() {
  local prefix=$1 top=$3 name file
  for name in $(patchelf --print-needed "$2"); do
    [[ ! -e $top/lib/gfxdepot/$name && ! -e $(sysroot_in "$prefix")/lib64/$name ]] || continue
    file=$prefix/lib/$name
    [[ -e $file ]] || file=/usr/lib/x86_64-linux-gnu/$name
    install -Dsm644 "$file" "$top/lib/gfxdepot/$name"
    add_notice "$file" "$top/share/doc/gfxdepot/licenses"
    carry_libraries "$prefix" "$file" "$top"
  done
}

# make_portable TOP: replaces the programs in what install_into made.
make_portable() {
  local top=$1 prefix file files newest
  prefix=$(portable_prefix)
  build_portable "$prefix" "$top.link" //cli:gfxdepot
  install -Ds -t "$top/bin" bazel-bin/cli/gfxdepot
  install -Ds -t "$top/libexec/gfxdepot" bazel-bin/cli/gfxdepot-gpucheck
  carry_libraries "$prefix" "$top/bin/gfxdepot" "$top"
  files=$(debian_files "${static_libraries[@]/%/.a}")
  for file in $files; do add_notice "$file" "$top/share/doc/gfxdepot/licenses"; done
  # Unlike RUNPATH, RPATH holds for the libraries' own needs and comes before LD_LIBRARY_PATH.
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib/gfxdepot' "$top/bin/gfxdepot"
  newest=$(objdump -p "$top"/{bin,lib/gfxdepot,libexec/gfxdepot}/* | grep -oP ' GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
  printf '%s\n' "$newest" "$oldest_glibc" | sort -VC || fail "a file of the tarball needs glibc $newest, and not $oldest_glibc"
}
