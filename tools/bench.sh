# shellcheck shell=bash
# shellcheck disable=SC2154  # $cache is tools/dev.sh's.
# ./dev bench. docs/performance.md has the method.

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
  nginx=$(debian_nginx)
  (($#)) || run_benchmark transfers "$(experimental_prefix)/rocblas.deb" gfx1100 "$nginx"
  run_benchmark transfers "$archive" "${2:-gfx1030}" "$nginx"
  run_benchmark fleet "$archive" "${2:-gfx1030}"
  run_benchmark rollout
  run_benchmark growth
}
