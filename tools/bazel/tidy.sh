#!/bin/bash
# tidy.sh UNREAD HEADERS SOURCE -- OPTION...: lints the source, and writes to the file UNREAD those
# of the lines of HEADERS that it does not include. Bazel keeps the verdict when only they change.
set -euo pipefail

unread=$1
headers=$2
shift 2
clang-tidy-22 --quiet "$@" "-Wp,-MD,$unread.d" >"$unread" 2>&1 || {
  cat "$unread"
  exit 1
}
comm -23 <(sed -n '/\.h$/p' <<<"$headers" | sort) <(tr -s ' ' '\n' <"$unread.d" | sed 's|^\./||' | sort) >"$unread"
