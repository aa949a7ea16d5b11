#!/bin/bash
# abi_test.sh VARIABLE LIBRARY...: compiles abi_conformance.inc against those libraries' headers,
# from the system in the folder that the variable names, or this one if VARIABLE is "-".
set -euo pipefail

system=
[[ $1 == - ]] || system=${!1:?run ./dev test --real}
shift

grep -oE '\bk[A-Z]\w+' kernels/abi.h | while read -r name; do
  grep -qw "$name" kernels/abi_conformance.inc || {
    echo "abi_conformance.inc does not check $name" >&2
    exit 1
  }
done

# Only ROCm's folders, since the other system's C library is not this compiler's.
headers=$TEST_TMPDIR/include
mkdir "$headers"
ln -s "$system"/usr/include/{hip*,roc*} "$headers"
clang++-22 -x c++ -std=c++20 -fsyntax-only -I. -isystem "$headers" -D__HIP_PLATFORM_AMD__ \
  -D__HIP_DISABLE_CPP_FUNCTIONS__ "${@/#/-DCHECK_}" kernels/abi_conformance.inc
