name: Wheel

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/wheel --python 3.10 --python 3.11 --python 3.12
      - name: Run them where there is no compiler and no image library, from Python 3.10 to the newest
        run: |
          for version in 3.10 3.11 3.12 3; do
            docker run --rm -v "$PWD:/src:ro" "python:$version-slim" /src/.ci/check-wheel python /src/wheelhouse
          done
      - name: Run one on glibc 2.28
        run: |
          docker run --rm -v "$PWD:/src:ro" almalinux:8 sh -ec '
            dnf install -y -q python3.12 findutils
            /src/.ci/check-wheel python3.12 /src/wheelhouse'
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ runner.arch }}
          path: wheelhouse/*.whl

  gpu-bundle:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Build the bundle, and run its parts that need no GPU
        run: scripts/test-gpu
      - uses: actions/upload-artifact@v4
        with:
          name: gpu-bundle
          path: build/gpu-bundle
