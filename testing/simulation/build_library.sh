#!/bin/bash
# build_library.sh FOLDER PROCESSOR...: builds the test library into FOLDER, as
# hip5.so, hip6.so and PROCESSOR.hsaco. Run it from the top of the source tree.
set -euo pipefail

out=$1
shift
here=testing/simulation
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cxx=(clang++-22 -std=c++20 -O2 -Wall -Wextra -Werror -fPIC -I.)
hip=("${cxx[@]}" -x hip -nogpuinc -nogpulib -fuse-cuid=none -mcode-object-version=4 -include kernels/device.h)

for processor; do
  "${hip[@]}" --cuda-device-only --no-gpu-bundle-output --offload-arch="$processor" \
    $here/library_gemm.hip -o "$out/$processor.hsaco"
done

# Clang's launch stubs need this much of HIP's header.
cat >"$work/launch.h" <<'END'
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
END
"${hip[@]}" -include "$work/launch.h" "${@/#/--offload-arch=}" -c $here/library_binary.hip -o "$work/binary.o"
"${cxx[@]}" -fvisibility=hidden -c $here/library.cc -o "$work/library.o"

for major in 5 6; do
  # An empty stand-in is enough to record the dependency.
  clang-22 -shared -x c /dev/null -Wl,-soname,libamdhip64.so.$major -o "$work/hip.so"
  clang++-22 -fuse-ld=lld -shared -s "$work"/{library.o,binary.o,hip.so} -Wl,-soname,librocblas.so.0 -o "$out/hip$major.so"
done
