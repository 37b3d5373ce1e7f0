# shellcheck shell=bash
# Set-up that the scripts share. It says what it installs, and keeps its environments outside the checkout.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${SEEKLESS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/seekless}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS nproc)}

# ccache sees paths relative to the checkout, so every clone shares its results.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs CTEST_PARALLEL_LEVEL=$jobs
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# SEEKLESS_WERROR=ON is for CI. A user's newer compiler may warn where ours does not.
werror=SEEKLESS_WERROR=${SEEKLESS_WERROR:-OFF}

say() { printf '\n== %s\n' "$*"; }

fail() {
  echo "$(basename "$0"): $1" >&2
  exit "${2:-1}"
}

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^$/s/^# \?//p' "$0"; }

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Assuming that this system's equivalents of these are installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    command -v sudo >/dev/null || fail "there is no sudo here. Run this as root first: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "apt-get update failed. Trying the package lists as they are."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what every build needs, and the given packages too.
install_build_packages() {
  install_packages g++ cmake ninja-build pkg-config ccache ca-certificates python3-dev python3-venv \
    libarchive-dev libcli11-dev libfmt-dev libgif-dev libhwy-dev libjpeg-dev libmatio-dev libpng-dev libtiff-dev \
    libutf8proc-dev libwebp-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev "$@"
}

install_test_packages() { install_build_packages libbenchmark-dev libgmock-dev libgtest-dev iproute2 "$@"; }

# Puts the Python environment in folder $1 first on PATH, and makes it if there is none.
use_environment() {
  if ! "$1/bin/python" -c 'import pip' 2>/dev/null; then
    say "Making a Python environment in $1"
    python3 -m venv "$1"
  fi
  export PATH=$1/bin:$PATH
}

# Installs a dependency group of pyproject.toml into the environment in use.
install_group() {
  say "Installing what is missing of pyproject.toml's \"$1\" group with pip"
  python -m pip install -q 'pip>=25.1'
  python -m pip install -q --group "$root/pyproject.toml:$1"
}

has_gpu() { nvidia-smi -L 2>/dev/null | grep -q GPU; }

use_test_environment() {
  local folder=${SEEKLESS_TEST_ENV:-$cache/test}
  # PyPI's PyTorch brings several gigabytes of CUDA libraries, which are of no use without a GPU.
  if [[ ! -e $folder ]] && command -v micromamba >/dev/null && ! has_gpu; then
    say "Installing Python, and PyTorch for the CPU, from conda-forge into $folder"
    micromamba create -y -q -p "$folder" -c conda-forge python=3.11 'pytorch=*=cpu*' 'torchvision=*=cpu*' pip ||
      { echo "That failed. Using pip instead." && rm -rf "$folder"; }
  fi
  use_environment "$folder"
  install_group test
}

# Makes the test environment and configures build/release for it. What is built there is then on PATH.
configure_release() {
  use_test_environment
  cmake -S "$root" --preset release -D"$werror" -DPython_EXECUTABLE="$(command -v python)" --log-level=WARNING >/dev/null
  export PATH=$root/build/release/bin:$PATH PYTHONPATH=$root/python SEEKLESS_BUILD_DIR=$root/build/release
}

# Makes pip build in build/pip, where a second build starts from the first.
reuse_pip_build() {
  export SKBUILD_BUILD_DIR=$root/build/pip SKBUILD_CMAKE_DEFINE=$werror${SKBUILD_CMAKE_DEFINE:+;$SKBUILD_CMAKE_DEFINE}
}
