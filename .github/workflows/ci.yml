name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    container: rust:1-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install what .ci/run starts from
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          apt-get update && apt-get install -y python3-venv
      - run: .ci/run
        env:
          # The folder ../shared is not the project's to publish.
          HALCYTE_MAY_LACK: shared_files

  # The same tests on WARP, under Direct3D's debug layer.
  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: cargo xtask test

  # Its virtual GPU is below the Metal backend's floor. So Apple's compiler gets every shader, and nothing runs them.
  macos:
    runs-on: macos-26
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: xcrun -sdk macosx metal --version || xcodebuild -downloadComponent MetalToolchain
      - run: cargo run -p halcyte-cli -- setup
      - run: cargo test -p halcyte-metal --lib
      - run: >-
          cargo test -p halcyte-shader -p halcyte-kernels --features halcyte-shader/wgsl --test main --no-fail-fast
          -- --ignored msl metal as_cpp --skip stand_in --skip agree_with_the_model
