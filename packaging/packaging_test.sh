#!/bin/bash
# What is shipped beside the program must agree with it.
set -euo pipefail

fail() {
  echo "$*" >&2
  exit 1
}

# expect_flags COMMAND: each line of input is one of its flags.
expect_flags() {
  local help flag count=0
  help=$(cli/gfxdepot "$1" --help)
  while read -r flag; do
    grep -qE -- "[ ,]$flag\b" <<<"$help" || fail "gfxdepot $1 has no $flag"
    count=$((count + 1))
  done
  ((count > 0)) || fail "found no flag of gfxdepot $1"
}

# expect_calls COMMAND FILE: the flags on the lines, and their continuations, that run it.
expect_calls() {
  sed -z 's/\\\n//g' "packaging/$2" | grep -oP "gfxdepot $1 \K[^|]*" | grep -oE -- '--[a-z0-9-]+' | expect_flags "$1"
}

sed -nE 's/^#?([a-z-]+) = .*/--\1/p' packaging/systemd/server.conf | expect_flags serve
sed -nE 's/^#?([a-z-]+) = .*/--\1/p' packaging/systemd/agent.conf | expect_flags agent
sed -nE 's/^ *- (--[a-z0-9-]+)=.*/\1/p' packaging/examples/daemonset.yml | expect_flags agent
expect_calls serve systemd/gfxdepot-server.service
expect_calls agent systemd/gfxdepot-agent.service
expect_calls fetch examples/Dockerfile
for command in targets upload coverage; do expect_calls $command examples/publish.yml; done

for unit in gfxdepot-server.service modprobe@amdgpu.service; do
  grep -qE "^After=.*$unit" packaging/systemd/gfxdepot-agent.service || fail "the agent does not wait for $unit"
done

tools/reference/write_reference "$TEST_TMPDIR"
share=$TEST_TMPDIR/share
sed 's/\\-/-/g' "$share/man/man1/gfxdepot-sync.1" | grep -oP '^\\fB\\&\K--[a-z0-9-]+' | expect_flags sync
grep -rhoE 'gfxdepot-[a-z-]+\(1\)' packaging/systemd/* | while read -r page; do
  [[ -e $share/man/man1/${page%(1)}.1 ]] || fail "there is no page $page"
done

# expect_completion EXPECTED WORD...: the last word is the one being typed.
expect_completion() {
  local expected=$1
  COMP_WORDS=(gfxdepot "${@:2}")
  COMP_CWORD=$(($# - 1))
  _gfxdepot
  [[ ${COMPREPLY[*]} == "$expected" ]] || fail "'${*:2}' completes to '${COMPREPLY[*]}'"
}

# shellcheck source=/dev/null
source "$share/bash-completion/completions/gfxdepot"
expect_completion doctor doc
expect_completion create token cr
expect_completion --sysfs-root probe --json --sys
expect_completion "linux windows" fetch rocblas --os ""
expect_completion "" fetch rocblas --output ""
