#!/bin/bash
# compile_images.sh: prints the C++ source that defines Images() of references.h.
# Run it from the top of the source tree.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# No HIP runtime supports a processor before gfx803.
mapfile -t processors < <(clang-22 --target=amdgcn-amd-amdhsa -mcpu=help 2>&1 |
  grep -oE 'gfx[0-9a-f]+$' | grep -vE '^gfx([67]..|80[12])$' | sort -u)

echo '#include "kernels/references.h"'
echo 'namespace gfxdepot::kernels {'
for processor in "${processors[@]}"; do
  # Version 4 is the one that every HIP from 5.0 loads.
  clang++-22 -x hip -std=c++20 -O2 -Wall -Wextra -Werror -nogpuinc -nogpulib -fuse-cuid=none \
    --cuda-device-only --no-gpu-bundle-output -mcode-object-version=4 --offload-arch="$processor" \
    -I. -include kernels/device.h kernels/checks.hip -o "$work/image"
  echo "alignas(64) constexpr char ${processor}[] ="
  od -An -v -to1 "$work/image" | sed 's/ /\\/g; s/.*/"&"/'
  echo ';'
done
echo 'std::span<const Image> Images() { static constexpr Image kImages[] = {'
for processor in "${processors[@]}"; do
  echo "{\"$processor\", {$processor, sizeof $processor - 1}},"
done
echo '}; return kImages; } }'
