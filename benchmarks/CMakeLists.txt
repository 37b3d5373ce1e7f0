find_package(benchmark CONFIG NO_SYSTEM_ENVIRONMENT_PATH)
if(NOT benchmark_FOUND)
  seekless_fail_for_missing(libbenchmark-dev)
endif()

add_executable(upload_benchmark upload.cc)
seekless_configure(upload_benchmark)
target_link_libraries(upload_benchmark PRIVATE seekless::reader benchmark::benchmark)

# Only for clang-tidy to see: the example is a project of its own, and simulated_disk.py compiles the server.
add_library(unbuilt_sources OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/read_pack.cc)
target_link_libraries(unbuilt_sources PRIVATE seekless::reader)
find_package(PkgConfig REQUIRED QUIET)
pkg_check_modules(fuse QUIET IMPORTED_TARGET fuse3)
if(fuse_FOUND)
  target_sources(unbuilt_sources PRIVATE slowdisk/server.cc)
  target_link_libraries(unbuilt_sources PRIVATE PkgConfig::fuse)
endif()
set_target_properties(unbuilt_sources PROPERTIES UNITY_BUILD OFF)

seekless_sources(sources kernels)
if(NOT sources)  # SCAFFOLD
  return()  # SCAFFOLD
endif()  # SCAFFOLD
add_executable(kernel_benchmarks ${sources})
seekless_configure(kernel_benchmarks)
target_include_directories(kernel_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kernel_benchmarks PRIVATE seekless::reader benchmark::benchmark_main JPEG::JPEG hwy::hwy)
