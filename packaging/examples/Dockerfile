# An image with gfxdepot, and one with a ROCm release cut for two GPUs. The build needs no GPU.
# The build context holds only the tarball and the server's ca.crt. The token stays outside it:
#
#   docker build --secret id=token,src="$HOME/reader.token" \
#     --build-arg SERVER=depot.example.org:7420 --build-arg VERSION=7.2.4 .
#
# `--target agent` gives the image that daemonset.yml runs.

# Its glibc and libstdc++ must be as new as `gfxdepot artifact show` says, and it must have the other
# needs. This one loads AMD's and TheRock's builds. For a distribution's packages, take that distribution.
ARG BASE=ubuntu:24.04

# The release brings its own HIP, which links these.
FROM ${BASE} AS base
RUN apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates libdrm-amdgpu1 libelf1 libgomp1 libnuma1 && \
    rm -rf /var/lib/apt/lists/*

FROM base AS agent
ADD gfxdepot-*-linux-*.tar.gz /opt/
RUN ln -s /opt/gfxdepot-*/bin/gfxdepot /usr/local/bin/ && useradd --system gfxdepot-check

FROM agent AS cut
ARG SERVER
# Docker reuses this layer until an argument changes, so the version is named.
ARG VERSION
COPY ca.crt /ca.crt
# A layer keeps no holes, so this goes through a tar, whose libraries are compact.
RUN --mount=type=secret,id=token \
    gfxdepot fetch "rocm=${VERSION:?}" --device gfx942 --device gfx90a --output /cut.tar --prefix /opt/rocm \
      --server "$SERVER" --ca-file /ca.crt --token-file /run/secrets/token && \
    mkdir /cut && tar -xf /cut.tar -C /cut

FROM base
COPY --from=cut /cut/ /
# `fetch` prints the variables for your upload; this one had lib/ at its top, as TheRock's tarballs do.
ENV LD_LIBRARY_PATH=/opt/rocm/lib ROCM_PATH=/opt/rocm PATH=/opt/rocm/bin:$PATH
