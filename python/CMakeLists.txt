find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  seekless_fail_for_missing(python3-dev)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

seekless_sources(sources bindings)
# STABLE_ABI takes effect where pyproject.toml's wheel.py-api does: under pip, from Python 3.12 on.
nanobind_add_module(_native STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN seekless ${sources})
seekless_configure(_native)
target_link_libraries(_native PRIVATE seekless::converter seekless::reader)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
if(SEEKLESS_MANYLINUX)
  # The C++ library inside it must not meet the system's, which PyTorch loads. Templates of both would be merged.
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit_*; local: *; };")
  target_link_options(_native PRIVATE LINKER:--version-script,${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endif()
if(SKBUILD)
  install(TARGETS _native DESTINATION seekless)
  install(FILES seekless/_run/site/seekless-run.pth DESTINATION .)
else()
  # A plain CMake build puts the module beside the Python sources, for PYTHONPATH=python.
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/seekless)
endif()
