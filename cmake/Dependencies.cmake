# The system libraries. This file is installed too: a project that links our static libraries needs the same ones.

# Stops with the command that installs the given Debian packages.
function(seekless_fail_for_missing)
  list(JOIN ARGN " " packages)
  message(FATAL_ERROR "Seekless needs system packages that were not found. On Debian or Ubuntu, install them with\n"
                      "  sudo apt-get install ${packages}\n"
                      "and run this again. Elsewhere, or without root, build in the conda environment that "
                      "environment.yml describes: see docs/reference/install.md.")
endfunction()

# Each of these two adds `package` to the caller's list `missing` if the library is not found.
macro(seekless_find_cmake package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

macro(seekless_find_pkg_config package name)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

# A conda compiler cannot use the system's libraries, so with one they come from its own environment.
macro(seekless_use_conda_of_compiler)
  cmake_path(SET compiler_prefix NORMALIZE "${CMAKE_CXX_COMPILER}/../..")
  if(IS_DIRECTORY "${compiler_prefix}conda-meta")
    list(APPEND CMAKE_PREFIX_PATH "${compiler_prefix}")
    list(APPEND CMAKE_INSTALL_RPATH "${compiler_prefix}lib")
  endif()
endmacro()

# Looks for all of them before it fails, so that one message names everything to install.
function(seekless_find_dependencies)
  # Otherwise an active conda environment lends some of its headers to the system's libraries. To use libraries from
  # elsewhere on purpose, name their prefix in CMAKE_PREFIX_PATH.
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
  set(missing)
  find_package(Threads REQUIRED)
  seekless_find_cmake(pkg-config PkgConfig)
  seekless_find_cmake(libfmt-dev fmt)
  seekless_find_cmake(libhwy-dev hwy 1.0)
  seekless_find_cmake(libjpeg-dev JPEG)
  seekless_find_cmake(libpng-dev PNG)
  seekless_find_cmake(libtiff-dev TIFF)
  seekless_find_cmake(libgif-dev GIF)
  seekless_find_cmake(zlib1g-dev ZLIB)
  seekless_find_pkg_config(libzstd-dev zstd libzstd)
  seekless_find_pkg_config(libxxhash-dev xxhash libxxhash)
  seekless_find_pkg_config(libisal-dev isal libisal)
  seekless_find_pkg_config(libwebp-dev webp libwebp libwebpdemux)
  seekless_find_pkg_config(libarchive-dev archive libarchive)
  seekless_find_pkg_config(libutf8proc-dev utf8proc libutf8proc)
  if("WITH_HEADER_ONLY" IN_LIST ARGN)
    seekless_find_cmake(nlohmann-json3-dev nlohmann_json)
    seekless_find_cmake(libcli11-dev CLI11)
    # The library itself is loaded only when a URL is read.
    find_path(SEEKLESS_CURL_HEADERS curl/curl.h)
    if(NOT SEEKLESS_CURL_HEADERS)
      list(APPEND missing libcurl4-openssl-dev)
    endif()
  endif()
  if(missing)
    seekless_fail_for_missing(${missing})
  endif()
  set(fmt_VERSION ${fmt_VERSION} PARENT_SCOPE)
endfunction()
