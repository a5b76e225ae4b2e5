name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - name: Keep line endings as they were committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable
      - name: Install the tests' tools on Linux
        if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq git-lfs tmux ripgrep
      - name: Run the main commands with the system's own tools
        run: cargo build --locked && .github/smoke target/debug/ccrecover
      # The tests compare the interpreter with real bash and the GNU tools.
      - name: Install the tests' tools on macOS
        if: runner.os == 'macOS'
        run: |
          brew install bash coreutils findutils gawk git-lfs gnu-sed gpatch grep ripgrep tmux
          for tool in coreutils findutils gawk gnu-sed gpatch grep; do
            echo "$(brew --prefix "$tool")/libexec/gnubin" >> "$GITHUB_PATH"
          done
      # On Windows this runs the unit tests alone, since those in tests/cli need a Unix.
      - name: Test
        run: cargo test --locked
