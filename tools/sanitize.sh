# shellcheck shell=bash
# ./dev sanitize: the tests under a sanitizer.

# The tests of what runs on several threads.
threaded_tests=(//base:all //os:all //store:all //artifact:artifact_test //db/... //server/...)

# sanitize_command address|thread [TARGET...]
sanitize_command() {
  local kind=${1-} reports status=0
  [[ $kind == address || $kind == thread ]] || fail "say ./dev sanitize address or ./dev sanitize thread"
  shift
  if (($# == 0)) && [[ $kind == thread ]]; then set -- "${threaded_tests[@]}"; fi
  need build simulation test sanitize
  # Tests expect some of their child processes to fail or kill them, so reports go to files.
  reports=$(mktemp -d)
  run_bazel test "--config=$kind" --keep_going --build_tests_only --test_tag_filters=-all_only \
    "--sandbox_writable_path=$reports" "--test_env=ASAN_OPTIONS=log_path=$reports/report" \
    "--test_env=UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1" \
    "--test_env=TSAN_OPTIONS=log_path=$reports/report" "${@:-//...}" || status=$?
  rmdir "$reports" 2>/dev/null || fail "the sanitizer left reports in $reports"
  return "$status"
}
