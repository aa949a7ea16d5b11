# shellcheck shell=bash
# shellcheck disable=SC2154  # $cache is tools/dev.sh's.
# ./dev bench. docs/performance.md has the method.

# Prints the path of Debian's nginx. It is unpacked, because installing it would start a web server.
bench_nginx() {
  local folder=$cache/bench/nginx
  if [[ ! -x $folder/usr/sbin/nginx ]]; then
    mkdir -p "$folder"
    (cd "$folder" && apt-get -qq -oAPT::Sandbox::User="$(id -un)" download nginx && dpkg -x nginx_*.deb .) >&2 ||
      fail "could not download nginx; run apt-get update"
  fi
  echo "$folder/usr/sbin/nginx"
}

# run_benchmark NAME ARGUMENT...: runs //bench:NAME among its files.
run_benchmark() {
  local name=$1
  shift
  build_stamped "//bench:$name"
  (cd "bazel-bin/bench/$name.runfiles/gfxdepot" && "bench/$name" "$@")
}

# bench_command [ARCHIVE [ARCH]]
bench_command() {
  local archive nginx
  need build simulation bench
  if (($#)); then
    archive=$(cd "$INVOKED_IN" && realpath -e -- "$1")
    [[ -f $archive ]] || fail "$1 is not an archive"
  else
    archive=$(unstable_prefix)/rocblas.deb
  fi
  nginx=$(bench_nginx)
  run_benchmark transfers "$archive" "${2:-gfx1030}" "$nginx"
  run_benchmark fleet "$archive" "${2:-gfx1030}"
  run_benchmark growth
}
