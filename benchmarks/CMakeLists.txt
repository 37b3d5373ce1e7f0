find_package(benchmark CONFIG NO_SYSTEM_ENVIRONMENT_PATH)
if(NOT benchmark_FOUND)
  seekless_fail_for_missing(libbenchmark-dev)
endif()

add_executable(upload_benchmark upload.cc)
seekless_configure(upload_benchmark)
target_link_libraries(upload_benchmark PRIVATE seekless::reader benchmark::benchmark)

seekless_sources(sources kernels)
if(NOT sources)  # SCAFFOLD
  return()  # SCAFFOLD
endif()  # SCAFFOLD
add_executable(kernel_benchmarks ${sources})
seekless_configure(kernel_benchmarks)
target_include_directories(kernel_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kernel_benchmarks PRIVATE seekless::reader benchmark::benchmark_main JPEG::JPEG hwy::hwy)
