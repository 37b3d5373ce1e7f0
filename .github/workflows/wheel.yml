name: Wheel

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        python: ["3.10", "3.11", "3.12", "3.13"]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Build on Debian 12
        run: docker run --rm -v "$PWD:/src" -w /src python:${{ matrix.python }}-bookworm scripts/wheel
      - name: Run the main job where there is no compiler and no image library
        run: |
          docker run --rm -v "$PWD:/src:ro" -w /tmp python:${{ matrix.python }}-slim-bookworm sh -ec '
            pip install /src/wheelhouse/*.whl pillow
            python /src/scripts/generate_pictures.py pictures --count 200
            pack-imagenet pictures test.pack
            verify-shards --deep test.pack
            python /src/examples/read_epoch.py test.pack'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: wheelhouse/*.whl
