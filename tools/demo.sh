# shellcheck shell=bash
# ./dev demo: a server, an upload, a few hosts and their coverage.

demo=${cache:?}/demo

heading() {
  printf '\n== %s\n' "$*"
}

stop_demo() {
  local pid
  pid=$(cat "$demo/server.pid" 2>/dev/null) || return 0
  # The number may have gone to another process since.
  if grep -qsF "$demo/server" "/proc/$pid/cmdline"; then
    kill "$pid"
    while grep -qsF "$demo/server" "/proc/$pid/cmdline"; do sleep 0.1; done
  fi
  rm -rf "$demo"
}

# Sets `dashboard`, and leads the commands that follow to the new server.
start_demo_server() {
  # The hosts report once, and should still count when the dashboard is opened.
  setsid gfxdepot serve --json --data "$demo/server" --listen 127.0.0.1:0 --http 127.0.0.1:0 \
    --live-window 30d </dev/null >"$demo/server.json" 2>"$demo/server.log" &
  echo $! >"$demo/server.pid"
  until grep -qs 'listening on' "$demo/server.log"; do
    kill -0 $! 2>/dev/null || fail "the server did not start: $(cat "$demo/server.log")"
    sleep 0.1
  done
  dashboard=$(jq -r .http_url "$demo/server.json")
  cat >"$GFXDEPOT_CONFIG" <<END
server = $(jq -r .grpc_address "$demo/server.json")
token-file = "$demo/server/admin.token"
END
}

# A host that nothing fits (3), or that fails validation (4), is part of the picture.
demo_sync() {
  "$@" || (($? == 3 || $? == 4))
}

# simulated_host NAME LIBRARY PROCESSOR... [FAULT]
simulated_host() {
  local name=simulated-$1 library=$2 folder=$demo/hosts/$1 variables
  heading "$name: ${*:3}"
  mapfile -t variables < <(bazel-bin/testing/simulation/simulate host "$folder" "${@:3}")
  local sync=(env "${variables[@]}" gfxdepot sync --host-name "$name" --root "$folder/root" --sysfs-root "$folder/sys")
  local status=0
  "${sync[@]}" demo-blas || status=$?
  # A host that computes wrongly is not given more on trust.
  ((status == 4)) || demo_sync "${sync[@]}" --no-validate demo-blas "$library"
}

simulated_fleet() {
  heading "This machine has no AMD GPU, so the hosts are simulated"
  cat <<END
They run the real HIP runtime on a stand-in for the kernel driver, and execute no GPU code.
So they install $1 as unproven, and prove demo-blas, a small library with
rocBLAS's interface whose kernels also run on the CPU.
END
  bazel-bin/testing/simulation/simulate library "$demo/demo-blas" 1
  gfxdepot upload "$demo/demo-blas" --name demo-blas
  simulated_host rx6800 "$1" gfx1030
  simulated_host rx6700 "$1" gfx1031
  simulated_host mi210 "$1" gfx90a gfx90a
  simulated_host faulty-mi50 "$1" gfx906 wrong
  simulated_host rx9070 "$1" gfx1201
}

demo_command() {
  local archive=${1-} name
  if [[ $archive == --stop ]]; then
    stop_demo
    return
  fi
  [[ -z $archive || $archive == /* ]] || archive=$INVOKED_IN/$archive
  [[ -z $archive || -e $archive ]] || fail "there is no $archive"
  need build simulation demo
  build_stamped //cli:gfxdepot //testing/simulation:simulate
  stop_demo
  mkdir -p "$demo"
  unset "${!GFXDEPOT_@}"
  export PATH=$PWD/bazel-bin/cli:$PATH GFXDEPOT_CONFIG=$demo/gfxdepot.conf
  : >"$GFXDEPOT_CONFIG"
  trap stop_demo EXIT

  start_demo_server
  # Root's cache is closed to the user whom its checks would run as.
  ((EUID != 0)) || echo "check-user = root" >>"$GFXDEPOT_CONFIG"
  if [[ -z $archive ]]; then
    debian_download "$demo/download" bookworm download librocrand1
    archive=$(echo "$demo"/download/librocrand1_*.deb)
  fi
  heading "Uploading ${archive##*/}"
  gfxdepot upload "$archive" "${@:2}"
  name=$(gfxdepot artifact list --json | jq -r '.artifacts[0].summary.name')
  if [[ $(gfxdepot probe --json | jq '.profile.devices | length') != 0 ]]; then
    heading "Syncing this machine"
    demo_sync gfxdepot sync --root "$demo/root"
  else
    simulated_fleet "$name"
  fi
  heading Coverage
  gfxdepot coverage

  trap - EXIT
  heading "The dashboard is running"
  cat <<END
Open $dashboard and sign in with the token in $demo/server/admin.token
More commands:  GFXDEPOT_CONFIG=$GFXDEPOT_CONFIG bazel-bin/cli/gfxdepot host list
To stop it and remove its files:  ./dev demo --stop
END
}
