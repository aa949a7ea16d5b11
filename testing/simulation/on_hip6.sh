#!/bin/bash
# on_hip6.sh TEST: runs it on conda-forge's HIP 6. `./dev test --all` installs that and sets the variable.
GFXDEPOT_TEST_HIP6=${GFXDEPOT_HIP6_PREFIX:?run ./dev test --all} exec "$1"
