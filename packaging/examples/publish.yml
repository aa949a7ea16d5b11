# A GitHub Actions workflow that builds rocBLAS for the fleet's GPUs, signs and uploads it, and fails
# if a live host is left without code. The runner has ROCm, gfxdepot and jq installed. The
# secrets are a publisher's token, and a private key from `gfxdepot key create`.
name: publish
on:
  push:
    tags: ["v*"]
jobs:
  publish:
    runs-on: [self-hosted, linux]
    env:
      GFXDEPOT_SERVER: ${{ vars.GFXDEPOT_SERVER }}
    steps:
      - uses: actions/checkout@v4
      - name: Sign in as a publisher
        env:
          TOKEN: ${{ secrets.GFXDEPOT_TOKEN }}
        run: |
          (umask 077 && printenv TOKEN >"$RUNNER_TEMP/token")
          echo "GFXDEPOT_TOKEN_FILE=$RUNNER_TEMP/token" >>"$GITHUB_ENV"
      - name: Ask which targets the fleet needs
        run: |
          targets=$(gfxdepot targets --json | jq -er .cmake_list)
          echo "TARGETS=$targets" >>"$GITHUB_ENV"
      - name: Build
        run: |
          cmake -B build -DGPU_TARGETS="$TARGETS" -DCMAKE_INSTALL_PREFIX="$PWD/stage"
          cmake --build build --target install
      - name: Upload
        env:
          KEY: ${{ secrets.GFXDEPOT_SIGN_KEY }}
        run: |
          trap 'rm -f "$RUNNER_TEMP/sign.key"' EXIT
          (umask 077 && printenv KEY >"$RUNNER_TEMP/sign.key")
          gfxdepot upload stage --version "${GITHUB_REF_NAME#v}" --expect-targets "$TARGETS" \
            --sign-key "$RUNNER_TEMP/sign.key"
      - name: Gate on coverage
        run: gfxdepot coverage --fail-on-gap
