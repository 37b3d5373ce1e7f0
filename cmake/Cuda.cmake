# Adds the CUDA Toolkit to seekless::reader where SEEKLESS_CUDA asks for it, and sets SEEKLESS_HAS_CUDA.
set(SEEKLESS_HAS_CUDA OFF)
if(SEEKLESS_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(SEEKLESS_HAS_CUDA ON)
  elseif(NOT SEEKLESS_CUDA STREQUAL AUTO)
    unset(CMAKE_CUDA_COMPILER CACHE)  # so that the next run looks again
    message(FATAL_ERROR "SEEKLESS_CUDA is ON, but no working nvcc was found. Put the CUDA Toolkit's on PATH, name it "
                        "in CUDACXX, or build with -DSEEKLESS_CUDA=OFF.")
  endif()
endif()
message(STATUS "Seekless CUDA uploader: ${SEEKLESS_HAS_CUDA}")

# Only this file differs between the two builds. Outside the unity files, it leaves ccache all the others.
set_source_files_properties(reader/cuda/runtime.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(SEEKLESS_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES all-major)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set_source_files_properties(reader/cuda/runtime.cc PROPERTIES COMPILE_DEFINITIONS SEEKLESS_HAS_CUDA)

  # An object library of its own, because CMake 3.25 would ask nvcc for the reader's C++20 and not know how.
  add_library(seekless_cuda_kernels OBJECT reader/cuda/normalize.cu)
  set_target_properties(seekless_cuda_kernels PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(seekless_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(seekless_cuda_kernels PRIVATE --fmad=false $<$<BOOL:${SEEKLESS_WERROR}>:--Werror=all-warnings>)
  target_sources(seekless_reader PRIVATE $<TARGET_OBJECTS:seekless_cuda_kernels>)

  # The static runtime loads the driver at its first call, so the same program starts on a machine without one.
  target_link_libraries(seekless_reader PRIVATE $<LINK_ONLY:CUDA::cudart_static>)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE cuda_includes)
  set_source_files_properties(reader/cuda/runtime.cc PROPERTIES COMPILE_OPTIONS "${cuda_includes}")
endif()
