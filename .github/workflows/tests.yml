name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Debian 12 has the versions of clang-format and clang-tidy that the code is held to.
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # The sanitizer stages switch off address randomisation, which the default profile forbids.
      options: --security-opt seccomp=unconfined
    strategy:
      fail-fast: false
      matrix:
        stages: [format test oldest types quickstart, tidy, asan fuzz, tsan]
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: /tmp/ccache
          key: ccache-${{ matrix.stages }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.stages }}-
      - run: .ci/run ${{ matrix.stages }}

  ubuntu:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: scripts/quickstart
      - run: scripts/test

  # Too old for apt, so the scripts take conda-forge's current compiler, Highway and libjpeg-turbo.
  conda:
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/quickstart
      - run: scripts/test

  cuda:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container: nvidia/cuda:12.8.1-devel-ubuntu24.04
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Compile the CUDA code and run its tests that need no device
        run: |
          source scripts/common.sh
          install_test_packages
          cmake --preset cpp -DSEEKLESS_CUDA=ON -DSEEKLESS_TESTS=ON
          cmake --build --preset cpp --target cuda_test
          build/cpp/bin/cuda_test
