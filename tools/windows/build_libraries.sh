#!/bin/bash
# build_libraries.sh PREFIX: static libraries for Windows, from Debian's sources, which lie unpacked in
# the working folder, each under its package's name. Each leaves its log there, as NAME.log.
set -euo pipefail

tools=$(dirname "$(realpath "$0")")
export PREFIX=$1
mkdir -p "$PREFIX"/{include,lib}
# The ABI is that of .bazelrc.
options='-w -DNDEBUG -fclang-abi-compat=17'

# configure PACKAGE COMPILER_OPTIONS CMAKE_OPTION...: for `ninja -C PACKAGE.build`.
configure() {
  cmake -G Ninja -S "$1" -B "$1.build" --toolchain "$tools/toolchain.cmake" -Wno-dev -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_{C,CXX}_FLAGS="$options $2" -DCMAKE_{C,CXX}_FLAGS_RELEASE= -DCMAKE_CXX_STANDARD=17 -DCMAKE_INSTALL_PREFIX="$PREFIX" \
    -DBUILD_{SHARED_LIBS,TESTING}=OFF "${@:3}"
}

# compile NAME ARGUMENT...: libNAME.a, where there is nothing to configure. Paths are absolute.
compile() {
  mkdir "$1.build"
  # shellcheck disable=SC2086
  (cd "$1.build" && "$tools/cc" $options -c "${@:2}")
  llvm-ar-22 rcs "$PREFIX/lib/lib$1.a" "$1.build"/*.o
}

build_headers() {
  cp -r /usr/include/{CLI,msgpack,msgpack.hpp} "$PREFIX/include"
}

build_call_once() {
  compile call_once -O1 "$tools/call_once.cc"
}

build_zlib() {
  cp /usr/x86_64-w64-mingw32/include/z{lib,conf}.h "$PREFIX/include"
  cp /usr/x86_64-w64-mingw32/lib/libz.a "$PREFIX/lib"
}

build_bzip2() {
  compile bz2 -O2 "$PWD"/bzip2/{blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c
  cp bzip2/bzlib.h "$PREFIX/include"
}

build_libzstd() {
  compile zstd -O2 -DZSTD_DISABLE_ASM "$PWD"/libzstd/lib/{common,compress,decompress}/*.c
  cp libzstd/lib/zstd{,_errors}.h "$PREFIX/include"
}

build_xz-utils() {
  configure xz-utils -O2
  ninja -C xz-utils.build liblzma
  cp xz-utils.build/*lzma.a "$PREFIX/lib/liblzma.a"
  cp -r xz-utils/src/liblzma/api/lzma{,.h} "$PREFIX/include"
}

build_libarchive() {
  # Names are UTF-8, as on Linux. It would ask the C library's locale, and msvcrt has no such one.
  sed -i '/^get_current_\(codepage\|oemcp\)(void)$/{n;s/{/{ return 65001;/}' libarchive/libarchive/archive_string.c
  configure libarchive '-O2 -DLZMA_API_STATIC' -DZLIB_LIBRARY="$PREFIX/lib/libz.a" \
    -DENABLE_{ACL,CAT,CPIO,EXPAT,ICONV,LIBB2,LIBXML2,LZ4,OPENSSL,PCREPOSIX,TAR,TEST,WERROR,XATTR}=OFF
  ninja -C libarchive.build archive_static
  cp libarchive.build/libarchive/libarchive_static.a "$PREFIX/lib/libarchive.a"
  cp libarchive/libarchive/archive{,_entry}.h "$PREFIX/include"
}

build_libzip() {
  configure libzip '-O1 -DLZMA_API_STATIC -Wno-incompatible-pointer-types' -DZLIB_LIBRARY="$PREFIX/lib/libz.a" \
    -DBUILD_{DOC,EXAMPLES,REGRESS,TOOLS}=OFF -DENABLE_{COMMONCRYPTO,GNUTLS,MBEDTLS,OPENSSL}=OFF
  ninja -C libzip.build install
}

# It reads no configuration and loads no module, and only an administrator can make its default folder.
build_openssl() {
  cd openssl
  CC=$tools/cc AR=llvm-ar-22 RANLIB=llvm-ranlib-22 RC=x86_64-w64-mingw32-windres \
    ./Configure mingw64 --prefix="$PREFIX" --libdir=lib --openssldir='C:/Program Files/gfxdepot/ssl' -O1 -w \
    no-{autoload-config,dso,engine,legacy,module,shared,tests,ui-console} \
    no-{cmp,cms,comp,ct,dtls,ocsp,psk,srp,srtp,ts} \
    no-{aria,bf,blake2,camellia,cast,dsa,ec2m,idea,md4,mdc2,ocb,rc2,rc4,rmd160,scrypt,seed,siphash,siv,sm2,sm3,sm4,whirlpool}
  make -j"$(nproc)" build_libs
  make install_dev
}

build_nghttp2() {
  local version major minor patch
  version=$(sed -n 's/^project(nghttp2 VERSION \(.*\))$/\1/p' nghttp2/CMakeLists.txt)
  IFS=. read -r major minor patch <<<"$version"
  cp -r nghttp2/lib/includes/nghttp2 "$PREFIX/include"
  sed "s/@PACKAGE_VERSION@/$version/; s/@PACKAGE_VERSION_NUM@/$((major << 16 | minor << 8 | patch))/" \
    nghttp2/lib/includes/nghttp2/nghttp2ver.h.in >"$PREFIX/include/nghttp2/nghttp2ver.h"
  compile nghttp2 -O1 -D{NGHTTP2_STATICLIB,BUILDING_NGHTTP2,HAVE_TIME_H,HAVE_CLOCK_GETTIME} -I"$PREFIX/include" "$PWD"/nghttp2/lib/*.c
}

build_curl() {
  configure curl '-O1 -DNGHTTP2_STATICLIB' -D{CMAKE_UNITY_BUILD,HTTP_ONLY,CURL_USE_OPENSSL,OPENSSL_USE_STATIC_LIBS}=ON \
    -DCURL_{CA_BUNDLE,CA_PATH}=none -DCURL_DISABLE_{ALTSVC,AWS,DOH,HSTS,NETRC,NTLM,OPENSSL_AUTO_LOAD_CONFIG}=ON \
    -DCURL_{BROTLI,USE_LIBPSL,USE_LIBSSH2,USE_PKGCONFIG,ZLIB,ZSTD}=OFF -D{ENABLE_CURL_MANUAL,PICKY_COMPILER,USE_LIBIDN2}=OFF \
    -DBUILD_{CURL_EXE,EXAMPLES,LIBCURL_DOCS,MISC_DOCS}=OFF
  ninja -C curl.build install
}

# Only the parts that gfxdepot links, as one library.
build_abseil() {
  configure abseil -O1
  ninja -C abseil.build bad_{optional,variant}_access hash random_{distributions,internal_pool_urbg,seed_sequences} \
    raw_hash_set statusor synchronization
  find abseil.build -name '*.a' | sort | xargs llvm-ar-22 qcL "$PREFIX/lib/libabsl.a"
  cp -r abseil/absl "$PREFIX/include"
}

build_protobuf() {
  configure protobuf -O1 -Dprotobuf_{BUILD_PROTOC_BINARIES,BUILD_TESTS,WITH_ZLIB}=OFF
  ninja -C protobuf.build libprotobuf
  cp protobuf.build/libprotobuf.a "$PREFIX/lib"
  (cd protobuf/src && find google \( -name '*.h' -o -name '*.inc' \) -exec cp --parents -t "$PREFIX/include" {} +)
}

build_re2() {
  # Debian's source leaves the tables to be generated.
  make -C re2 REBUILD_TABLES=1 re2/{perl_groups,unicode_casefold,unicode_groups}.cc
  configure re2 -O1 -DRE2_BUILD_TESTING=OFF
  ninja -C re2.build install
}

build_googletest() {
  local source=/usr/src/googletest
  compile gmock -std=c++20 -I$source/google{test,mock}{,/include} $source/google*/src/g*-all.cc $source/googlemock/src/gmock_main.cc
  cp -r $source/google{test,mock}/include/* "$PREFIX/include"
}

# in_turn NAME...: each may need those before it.
in_turn() {
  local name
  for name; do
    (time "build_$name") >"$name.log" 2>&1 &
    wait $! || {
      tail -n 30 "$name.log" >&2
      return 1
    }
  done
}

in_turn openssl nghttp2 curl &
network=$!
in_turn zlib bzip2 libzstd xz-utils libarchive libzip &
archives=$!
in_turn headers call_once abseil protobuf re2 googletest
wait "$network"
wait "$archives"
