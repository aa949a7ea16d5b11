#!/bin/bash
# packages_test.sh GROUP,... COMMAND...: checks that those groups of packages.txt install every
# LLVM program that Clang starts for the command. An argument OUT stands for an empty folder.
set -euo pipefail

groups=$1
shift
log=$TEST_TMPDIR/clang.log
CC_PRINT_OPTIONS=1 CC_PRINT_OPTIONS_FILE=$log "${@/#OUT/$TEST_TMPDIR}" >/dev/null

# The bundler refuses to start without llvm-objcopy, even when it does not run it.
programs() {
  grep -oP '^ "\K/usr/lib/llvm-[^"]+' "$log" | sed 'p; s/clang-offload-bundler/llvm-objcopy/' | sort -u
}

programs | while read -r program; do
  package=$(dpkg-query -S "$program" | cut -d: -f1)
  grep -qxE "(${groups//,/|}) $package" tools/packages.txt || {
    echo "$1 runs $program; add $package to one of these groups of tools/packages.txt: $groups" >&2
    exit 1
  }
done
