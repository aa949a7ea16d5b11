# shellcheck shell=bash
# shellcheck disable=SC2154  # $cache is tools/dev.sh's.
# ./dev fuzz. The corpus grows from run to run in the cache.

# fuzz_command [SECONDS [PARSER...]]
fuzz_command() {
  local seconds=${1:-120} work=$cache/fuzz fuzzer parser failed=()
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "usage: ./dev fuzz [SECONDS [PARSER...]]"
  shift || true
  need build simulation test fuzz
  GFXDEPOT_FUZZ_SEEDS=$work/corpus run_bazel run //artifact/fuzz:parsers_test -- --gtest_brief=1 --gtest_filter='*Seeds'
  run_bazel build --config=fuzz --symlink_prefix=/ //artifact/fuzz:fuzzer
  fuzzer=$(bazel info --config=fuzz bazel-bin)/artifact/fuzz/fuzzer
  (($#)) || set -- "$work"/corpus/*
  for parser in "${@##*/}"; do
    [[ -d $work/corpus/$parser ]] || fail "there is no parser $parser; choose from $(cd "$work/corpus" && echo *)"
    GFXDEPOT_FUZZ_PARSER=$parser ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-22) \
      "$fuzzer" -max_total_time="$seconds" -timeout=25 -max_len=65536 -print_final_stats=1 \
      -artifact_prefix="$work/$parser-" "$work/corpus/$parser" >"$work/$parser.log" 2>&1 || failed+=("$work/$parser.log")
    echo "$parser: $(sed -n 's/^stat::number_of_executed_units: *//p' "$work/$parser.log") executions"
  done
  ((${#failed[@]} == 0)) || fail "see ${failed[*]}; after the fix, keep each input in artifact/fuzz/inputs/PARSER/"
}
