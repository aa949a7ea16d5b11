# An image with gfxdepot, and one with rocBLAS cut for two GPUs. The build needs no GPU.
# With the .deb and the server's ca.crt in the build context, and the token outside it:
#
#   docker build --secret id=token,src="$HOME/reader.token" \
#     --build-arg SERVER=depot.example.org:7420 --build-arg VERSION=5.3.3 .
#
# `--target agent` gives the image that daemonset.yml runs.

# For the agent, take a base whose HIP is the one that your programs use.
FROM debian:12-slim AS agent
RUN --mount=type=bind,target=/context \
    apt-get update && \
    apt-get install -y --no-install-recommends /context/gfxdepot_*.deb libamdhip64-5 && \
    rm -rf /var/lib/apt/lists/*

FROM agent AS cut
ARG SERVER
# Docker reuses this layer until an argument changes, so the version is named.
ARG VERSION
RUN --mount=type=bind,target=/context --mount=type=secret,id=token \
    gfxdepot fetch "rocblas=${VERSION:?}" --device gfx1030 --device gfx90a --hip 5.2 --output /cut \
      --server "$SERVER" --ca-file /context/ca.crt --token-file /run/secrets/token

FROM debian:12-slim
RUN apt-get update && \
    apt-get install -y --no-install-recommends libamdhip64-5 && \
    rm -rf /var/lib/apt/lists/*
# The cut mirrors the upload's tree; this upload had lib/ at its top.
COPY --from=cut /cut /opt/rocblas
ENV LD_LIBRARY_PATH=/opt/rocblas/lib
