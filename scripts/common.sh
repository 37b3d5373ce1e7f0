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

# shellcheck source=scripts/conda.sh
source "$root/scripts/conda.sh"

build_packages=(g++ cmake ninja-build pkg-config ccache ca-certificates python3-dev python3-venv libarchive-dev
  libcli11-dev libfmt-dev libgif-dev libhwy-dev libisal-dev libjpeg-dev libpng-dev libtiff-dev libutf8proc-dev
  libwebp-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)
# Any flavour's headers serve, and installing this one would remove another.
compgen -G '/usr/include/*/curl/curl.h' >/dev/null || build_packages+=(libcurl4-openssl-dev)

# Prints those of the given Debian packages that are not installed.
missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || echo "$package"
  done
}

# Asks for no password: on a cluster, sudo is there but not for its users.
can_be_root() {
  (($(id -u) == 0)) && return
  command -v sudo >/dev/null && { [[ " $(id -nG) " =~ \ (sudo|admin|wheel)\  ]] || sudo -nl &>/dev/null; }
}

# Prints why apt cannot supply the given packages, or nothing if it can.
apt_obstacle() {
  local glibc
  glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || true
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here"
  elif [[ $glibc =~ \ 2\.([0-9]+) ]] && ((BASH_REMATCH[1] < 36)); then
    # glibc dates the release, which apt cannot do before its first update. Debian 12 has 2.36, and Ubuntu 22.04 2.35.
    echo "This system's packages are older than Debian 12's"
  elif [[ -n $(missing_packages "$@") ]] && ! can_be_root; then
    echo "Installing with apt-get needs root"
  fi
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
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

# Provides what every build needs, and with apt the given packages too. It sets `toolchain` to where they came from.
install_build_packages() {
  local obstacle
  toolchain=${SEEKLESS_TOOLCHAIN:-}
  if [[ -z $toolchain ]]; then
    obstacle=$(apt_obstacle "${build_packages[@]}" "$@")
    [[ -n $obstacle ]] && toolchain=conda || toolchain=apt
    [[ -z $obstacle ]] || say "$obstacle, so the compiler and libraries come from conda-forge. \
To use those that are installed instead, set SEEKLESS_TOOLCHAIN=system."
  fi
  case $toolchain in
    apt) install_packages "${build_packages[@]}" "$@" ;;
    conda) use_conda_toolchain ;;
    system) command -v ccache >/dev/null || unset CMAKE_CXX_COMPILER_LAUNCHER ;;
    *) fail "SEEKLESS_TOOLCHAIN is \"$toolchain\": expected apt, conda or system" 2 ;;
  esac
  # A build folder or a Python environment belongs to the toolchain that made it.
  [[ $toolchain == conda ]] && SEEKLESS_BUILD_SUFFIX=-conda || SEEKLESS_BUILD_SUFFIX=
  export SEEKLESS_BUILD_SUFFIX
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

# MinIO and nginx, for the tests of URLs, which skip without them. From conda-forge they start no service.
install_test_servers() {
  (make_conda_environment "$cache/servers" minio-server nginx openssl) || echo "The tests of URLs will be skipped."
}

# Makes the test environment and configures build/release for it. What is built there is then on PATH.
configure_release() {
  use_test_environment
  cmake -S "$root" --preset release -D"$werror" -DPython_EXECUTABLE="$(command -v python)" --log-level=WARNING >/dev/null
  export SEEKLESS_BUILD_DIR=$root/build/release${SEEKLESS_BUILD_SUFFIX:-}
  # Every toolchain's build puts its module in the same place, where the others would take it for their own.
  [[ $(cat "$root/build/module-from" 2>/dev/null) == "$SEEKLESS_BUILD_DIR" ]] || rm -f "$root"/python/seekless/_native.*.so
  echo "$SEEKLESS_BUILD_DIR" >"$root/build/module-from"
  export PATH=$SEEKLESS_BUILD_DIR/bin:$PATH PYTHONPATH=$root/python
}

# Makes pip build in build/$1, where a second build starts from the first.
reuse_pip_build() {
  export CXX=${CXX:-c++} # pip would call the same compiler g++, and ccache goes by the name
  export SKBUILD_BUILD_DIR=$root/build/$1 SKBUILD_CMAKE_DEFINE=$werror${SKBUILD_CMAKE_DEFINE:+;$SKBUILD_CMAKE_DEFINE}
}
