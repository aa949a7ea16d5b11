#!/bin/bash
# build_libraries.sh FOLDER PROCESSOR...: builds these into FOLDER, which holds amdhip64_6.dll. Run it from
# the top of the source tree.
#   community/rocblas.dll  the test library, for all the processors, whose kernels are in PROCESSOR.hsaco
#   amd/rocblas.dll        the same without the last processor
#   ggml-hip.dll           an engine, which has code for all and needs rocBLAS
#   cublas.dll             as ZLUDA's: it needs rocBLAS, and has no code
set -euo pipefail

out=$1
shift
sources=testing/simulation
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cxx=(clang++-22 --config=tools/windows/clang.cfg -std=c++20 -O1 -I.)
link=("${cxx[@]}" -shared -s "-Wl,--no-insert-timestamp")
hip=(clang++-22 -std=c++20 -O2 -I. -x hip -nogpuinc -nogpulib -fuse-cuid=none -mcode-object-version=4 -include kernels/device.h)

for processor; do
  "${hip[@]}" --cuda-device-only --no-gpu-bundle-output --offload-arch="$processor" \
    $sources/library_gemm.hip -o "$out/$processor.hsaco"
done

# fat_object FILE PROCESSOR...
fat_object() {
  local targets=("${@:2}")
  "${hip[@]}" --target=x86_64-w64-mingw32 -include "$work/launch.h" "${targets[@]/#/--offload-arch=}" \
    -c $sources/library_binary.hip -o "$1"
}
echo 'struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);' >"$work/launch.h"
fat_object "$work/community.o" "$@"
fat_object "$work/amd.o" "${@:1:$#-1}"

"${cxx[@]}" -c $sources/library.cc -o "$work/library.o"
for maker in amd community; do
  "${link[@]}" "$work"/{library,$maker}.o "$out/amdhip64_6.dll" -o "$out/$maker/rocblas.dll"
done

echo 'extern "C" int rocblas_create_handle(void**); int Start() { return rocblas_create_handle(nullptr); }' >"$work/caller.cc"
"${link[@]}" "$work/caller.cc" "$out/amd/rocblas.dll" -o "$out/cublas.dll"
"${link[@]}" "$work"/{caller.cc,community.o} "$out"/{amd/rocblas,amdhip64_6}.dll -o "$out/ggml-hip.dll"
