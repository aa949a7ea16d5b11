#!/bin/bash
# host_test on conda-forge's HIP 6. `./dev test --all` installs it and sets the variable.
GFXDEPOT_TEST_HIP6=${GFXDEPOT_HIP6_PREFIX:?run ./dev test --all} exec agent/host/host_test
