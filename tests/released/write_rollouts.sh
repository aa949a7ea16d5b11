#!/bin/bash
# write_rollouts.sh GFXDEPOT SIMULATE OUTPUT.tar.xz
# Has a released gfxdepot leave three rollouts in flight. See README.md.
set -euo pipefail
program=$(realpath "$1") simulate=$(realpath "$2") output=$(realpath "$3")

# The one path that the fixture may mention.
top=/tmp/fixture
umask 022
mkdir -p $top/kept/flight
cd $top/kept/flight
export HOME=$top GFXDEPOT_CONFIG=/dev/null GFXDEPOT_TOKEN_FILE=$PWD/data/admin.token
"$program" serve --data data --listen 127.0.0.1:0 --http 127.0.0.1:0 &
server=$!
trap 'kill $server 2>/dev/null; rm -rf $top' EXIT
until [[ -f data/server.address ]]; do sleep 0.1; done
GFXDEPOT_SERVER=$(<data/server.address)
export GFXDEPOT_SERVER

# follow CHANNEL HOST MACHINE [WRAPPER...]
follow() {
  local variables
  mapfile -t variables <"$top/$3.env"
  "${@:4}" env "${variables[@]}" "$program" sync rocblas --channel "$1" --root "$1-$2" \
    --host-name "$1-$2" --sysfs-root "$top/$3/sys"
}

"$simulate" host $top/sound gfx1030 >$top/sound.env
"$simulate" library $top/1 1
"$simulate" library $top/paused 2
"$simulate" library $top/halted 3 wrong
"$simulate" library $top/trying 4 hang
for channel in paused halted trying; do
  "$program" upload $top/1 --channel $channel
  for host in a b; do follow $channel $host sound; done
  "$program" upload $top/$channel --channel $channel
done
follow paused a sound
"$program" rollout pause rocblas=0.2 --channel paused
follow halted a sound || (($? == 4))
follow trying a sound timeout --signal=KILL 10 || (($? == 137))
"$program" rollout list
kill $server
wait $server
rm -rf data/{server.address,web} ./*-a

XZ_OPT=-9e tar --create --xz --sparse --sort=name --owner=0 --group=0 --numeric-owner --file "$output" -C .. flight
