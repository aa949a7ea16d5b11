#!/bin/bash
# with_wine.sh PROGRAM ARGUMENT...: runs a test with a new Wine, which ends with it. An .exe runs in that Wine.
set -euo pipefail

wine=$PWD/tools/windows/wine
export WINEPREFIX=$TEST_TMPDIR/wine HOME=$TEST_TMPDIR
# Windows' own files are links to those of the template.
mkdir -p "$WINEPREFIX/drive_c"
cp -a "$GFXDEPOT_WINE"/{*.reg,.update-timestamp,dosdevices} "$WINEPREFIX"
cp -as "$GFXDEPOT_WINE"/drive_c/{windows,Program*} "$WINEPREFIX/drive_c"
cp -a "$GFXDEPOT_WINE/drive_c/users" "$WINEPREFIX/drive_c"
# Without a server that stays, each program takes a second to start.
TMPDIR=$WINEPREFIX /usr/lib/wine/wineserver --persistent </dev/null
trap 'TMPDIR=$WINEPREFIX /usr/lib/wine/wineserver --kill' EXIT
# Wine's own processes keep what they inherit, so none of it may be the test's.
"$wine" wineboot </dev/null >"$TEST_TMPDIR/wineboot.log" 2>&1
if [[ $1 == *.exe ]]; then XML_OUTPUT_FILE=Z:$XML_OUTPUT_FILE "$wine" "$@"; else "$@"; fi
