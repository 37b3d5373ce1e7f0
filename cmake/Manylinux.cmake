# Links so that the result needs no more of the system than manylinux_2_28 promises, and no library that it never calls.

# libfmt.so would need the system's C++ library, and trade strings with ours.
set_target_properties(fmt::fmt PROPERTIES INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)

# From the static libarchive the linker takes tar, zip and their filters, and leaves what needs libxml2, ICU, lz4 and LZO.
# The two tables of ciphers would bring OpenSSL. libarchive uses them only once it has a passphrase, and we give it none.
find_library(static_archive libarchive.a REQUIRED)
set_target_properties(PkgConfig::archive PROPERTIES
                      INTERFACE_LINK_LIBRARIES "${static_archive};bz2;lzma;PkgConfig::zstd;ZLIB::ZLIB"
                      INTERFACE_LINK_OPTIONS LINKER:--defsym=__archive_cryptor=0,--defsym=__archive_hmac=0)

# The system's C++ library is too old for C++20. Its libgcc_s stays, because a process can have only one unwinder.
# Tests keep the shared C++ library, since GoogleTest's uses it.
if(SKBUILD)
  add_link_options(-static-libstdc++)
endif()
