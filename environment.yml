# All that building Seekless and its C++ tests takes, without root. docs/reference/install.md shows its use.
name: seekless
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - gxx>=12
  # The compiler's default is a later glibc, whose programs would not start on RHEL 8.
  - sysroot_linux-64=2.28
  - sysroot_linux-aarch64=2.28
  - binutils
  - cmake>=3.25
  - ninja
  - pkg-config
  - ccache
  - cli11
  - fmt
  - giflib
  - isa-l
  - libarchive
  - libcurl
  - libhwy
  - libjpeg-turbo
  - libpng
  - libtiff
  - libutf8proc
  - libwebp-base
  - nlohmann_json
  - xxhash
  - zlib
  - zstd
  - benchmark
  - gmock
  - gtest
