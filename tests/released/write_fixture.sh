#!/bin/bash
# write_fixture.sh GFXDEPOT SIMULATE OUTPUT.tar.xz
# Has a released gfxdepot write one of everything that it stores. See README.md.
set -euo pipefail
program=$(realpath "$1") simulate=$(realpath "$2") output=$(realpath "$3")
postgres=/usr/lib/postgresql/15/bin

# The one path that the fixture may mention.
top=/tmp/fixture
umask 022
mkdir "$top"
server=
as_postgres=()
finish() {
  [[ -z $server ]] || kill "$server"
  [[ ! -f $top/pg/data/postmaster.pid ]] || "${as_postgres[@]}" $postgres/pg_ctl -s -D $top/pg/data stop
  rm -rf "$top"
}
trap finish EXIT
cd "$top"
cp "$program" "$(dirname "$program")/../libexec/gfxdepot/gfxdepot-gpucheck" .
export HOME=$top GFXDEPOT_CONFIG=/dev/null
mkdir -p kept/{builds,cuts,listings,postgres,signed}
cd kept

depot() { "$top/gfxdepot" "$@"; }
start_server() {
  "$top/gfxdepot" serve --data data --listen 127.0.0.1:0 --http 127.0.0.1:0 &
  server=$!
  until [[ -f data/server.address ]]; do
    kill -0 $server
    sleep 0.1
  done
  GFXDEPOT_SERVER=$(<data/server.address)
  export GFXDEPOT_SERVER GFXDEPOT_TOKEN_FILE=$PWD/data/admin.token
}
stop_server() {
  kill $server
  wait $server
  server=
  rm -rf data/{server.address,web}
}
# on PROCESSOR ARGUMENT...: runs it on a simulated host.
on() {
  local variables
  mapfile -t variables <"$top/$1.env"
  env "${variables[@]}" "$top/gfxdepot" "${@:2}" --sysfs-root "$top/$1/sys"
}
# follow HOST PROCESSOR ROOT
follow() {
  on "$2" sync rocblas --root "$3" --host-name "$1" --label "rack=${1#node-}" \
    --token-file "$top/join.token" --trust-key signed/ci.key.pub
}

for processor in gfx1030 gfx1031 gfx906; do
  "$simulate" host "$top/$processor" $processor >"$top/$processor.env"
done
for release in 1 2 3; do "$simulate" library "builds/rocblas=0.$release" $release; done

# One build with every kind of name and bundle that a cut treats in its own way.
odd=builds/odd=1
cp -a builds/rocblas=0.1 $odd
(
  cd $odd/lib/rocblas/library
  mkdir gfx906 ../../../{share,share/gfx1030}
  mv ./*gfx906.* gfx906/
  for compress in "" --compress; do
    clang-offload-bundler-22 --type=o $compress --output="../../../share/bundle${compress}_gfx900.co" \
      --targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx900,hipv4-amdgcn-amd-amdhsa--gfx1030 \
      --input=/dev/null --input=Kernels.so-000-gfx900.hsaco --input=Kernels.so-000-gfx1030.hsaco
  done
  cd ../../../share
  cp bundle_gfx900.co gfx1030/TensileLibrary_other_gfx900.co
  for name in a_GFX906.db agfx906 gfx906x gfx110X gfx90a-xnack-.db gfx10-3-generic.db \
    gfx900_gfx1030.db gfx1030/gfx906.db gfx1030/any; do
    echo "$name" >"$name"
  done
  ln -s a_GFX906.db link
)

depot key create "$top/ci.key"
cp "$top/ci.key.pub" signed/
start_server
depot token create join --role host --output "$top/join.token"
depot token create ci --role publisher --only-library odd --only-channel testing --output "$top/ci.token"
depot upload $odd --name odd --version 1 --channel testing --sign-key "$top/ci.key" --token-file "$top/ci.token"
for release in 1 2; do
  depot upload "builds/rocblas=0.$release" --sign-key "$top/ci.key" --no-rollout
  follow node-a gfx1031 root
  follow node-b gfx1030 "$top/root-b"
  follow node-c gfx1030 "$top/root-c"
  follow node-d gfx906 "$top/root-d"
done
depot upload builds/rocblas=0.3 --sign-key "$top/ci.key"
depot pin rocblas=0.2 --host node-a
depot block rocblas=0.3 --arch gfx906 --reason "slow there"
depot rule add opt-in --arch gfx1103 --code gfx1100
depot channel set testing --public --keep-builds 5
# The canary alone takes 0.3.
follow node-b gfx1030 "$top/root-b"

cp -a builds/rocblas=0.1/lib swapped
on gfx1030 sync --from builds/rocblas=0.2 --into swapped
depot export --all-of stable --all-of testing --output all.gfxdepot
for processor in gfx1030 gfx900 gfx906; do
  depot fetch odd --channel testing --device $processor --output cuts/$processor
done
depot artifact show rocblas=0.2 --json >"$top/artifact.json"
cp "root/.gfxdepot/manifests/$(grep -m1 -oE '[0-9a-f]{64}' "$top/artifact.json")" signed/manifest
sed -n 's/.*"signature": "\(.*\)".*/\1/p' "$top/artifact.json" | base64 -d >signed/signature
# A server notes when it last saw each host as it stops.
stop_server
start_server
for listing in "artifact list" "artifact show odd" audit "channel list" coverage "host list" \
  "host show node-"{a,b} "pin list" "rollout list" "rule list" "token list"; do
  # shellcheck disable=SC2086
  depot $listing --json >"listings/$listing"
done
stop_server

mkdir "$top/pg"
if ((EUID == 0)); then
  chown nobody "$top/pg"
  as_postgres=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi
"${as_postgres[@]}" $postgres/initdb -D "$top/pg/data" --username=test --auth=trust --no-sync --encoding=UTF8 --locale=C
"${as_postgres[@]}" $postgres/pg_ctl -s -D "$top/pg/data" -o "-h '' -k $top/pg" start
url="postgresql://test@/postgres?host=$top/pg"
cp -a data "$top/copy"
depot migrate --data "$top/copy" --to-db "$url" --to-store postgres/store
$postgres/pg_dump --no-owner "$url" | grep -v '^\\\(un\)\?restrict' >postgres/dump.sql

XZ_OPT=-9e tar --create --xz --sparse --sort=name --owner=0 --group=0 --numeric-owner --file "$output" .
