name: Release

# A tag such as v1.2.3 publishes a release. A run by hand only builds the archives.
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Each runs on its own platform, so that the binary can be tried and can write its own pages.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "ubuntu:22.04" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "ubuntu:22.04" }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    # An older system, so that the binary runs with its glibc and its git too.
    container: ${{ matrix.container }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      # Links zlib into the binary, whatever the runner has installed.
      LIBZ_SYS_STATIC: "1"
      PYTHON: ${{ contains(matrix.target, 'windows') && 'python' || 'python3' }}
    steps:
      - name: Install the container's tools
        if: matrix.container
        run: |
          apt-get update -qq
          apt-get install -y -qq build-essential ca-certificates curl git python3
          curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - name: Keep line endings as they were committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          rustup default stable
      - name: Check the tag against Cargo.toml
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid | sed 's/.*[#@]//')"
      - name: Build
        run: cargo build --locked --release --all-features --target "$TARGET"
      - name: Try the binary and pack it
        run: .github/pack "target/$TARGET/release/ccrecover" "$TARGET" dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Publish the archives with their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ccrecover-* > SHA256SUMS
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" ccrecover-* SHA256SUMS
