# What libraries that are newer or other than Debian's need.

if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # without it, fmt/core.h no longer declares fmt::format
endif()

# In a conda environment, the iconv.h of GNU libiconv hides glibc's, and would need that library.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-sysroot OUTPUT_VARIABLE sysroot OUTPUT_STRIP_TRAILING_WHITESPACE
                ERROR_QUIET)
if(sysroot AND EXISTS ${sysroot}/usr/include/iconv.h)
  file(CONFIGURE OUTPUT glibc/iconv.h CONTENT "#include \"${sysroot}/usr/include/iconv.h\"\n")
  include_directories(BEFORE ${PROJECT_BINARY_DIR}/glibc)
endif()
