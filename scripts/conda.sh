# shellcheck shell=bash
# Compilers and libraries from conda-forge, which need no root. common.sh reads this file.
# shellcheck disable=SC2154  # root and cache are common.sh's

# Prints the packages of the environment file $1, one a line.
conda_packages() { sed -n '/^dependencies:/,$s/^ *- \([^ ]*\).*/\1/p' "$1"; }

# Makes the environment in folder $1 from the packages that follow, unless it was made from the same ones.
make_conda_environment() {
  local folder=$1 client
  shift
  [[ $(cat "$folder/.seekless-packages" 2>/dev/null) != "$*" ]] || return 0
  say "Installing from conda-forge into $folder: $*"
  rm -rf "$folder"
  if client=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | sed -n 1p) || [[ -n $client ]]; then
    "$client" create -y -q -p "$folder" --override-channels -c conda-forge "$@" >/dev/null
  else
    python3 -m pip install -q --upgrade --only-binary :all: --target "$cache/rattler" 'py-rattler>=0.30' ||
      fail "there is no micromamba, mamba or conda here, and python3's pip could not fetch py-rattler in their place. \
Install micromamba, which needs no root: https://mamba.readthedocs.io"
    PYTHONPATH=$cache/rattler python3 "$root/scripts/conda/create.py" "$folder" "$@"
  fi || fail "could not install from conda-forge, for the reason above. If this machine has no network, build a wheel \
on one that has, with scripts/wheel"
  echo "$*" >"$folder/.seekless-packages"
}

# Builds with the environment in folder $1 from here on. The flags of another active one would point at its libraries.
use_conda_compiler() {
  unset CFLAGS CPPFLAGS CXXFLAGS LDFLAGS CMAKE_ARGS CMAKE_PREFIX_PATH PKG_CONFIG_PATH CPATH LIBRARY_PATH
  export PATH=$1/bin:$PATH CC=$1/bin/gcc CXX=$1/bin/g++
}

use_conda_toolchain() {
  local packages
  mapfile -t packages < <(conda_packages "$root/environment.yml")
  make_conda_environment "$cache/conda" "${packages[@]}"
  use_conda_compiler "$cache/conda"
}

# The toolchain of the wheel, whose programs run on glibc 2.28. It sets `manylinux` to its folder.
use_manylinux_toolchain() {
  local packages machine
  machine=$(uname -m)
  manylinux=$cache/manylinux
  mapfile -t packages < <(conda_packages "$root/scripts/conda/wheel.yml")
  make_conda_environment "$manylinux" "${packages[@]}" "sysroot_linux-${machine/x86_/}=2.28"
  use_conda_compiler "$manylinux"
}
