# Compiler settings for every target of ours. Without contraction, floating point gives the same pixels on every CPU.
function(seekless_configure target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers
                         -ffp-contract=off $<$<BOOL:${SEEKLESS_WERROR}>:-Werror>>
                         $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wthread-safety>)
  if(SEEKLESS_TESTS AND CMAKE_BUILD_TYPE STREQUAL Debug)
    target_compile_definitions(${target} PRIVATE SEEKLESS_ASSERTIONS)
  endif()
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
  if(CMAKE_UNITY_BUILD)
    # A unity file names its sources by absolute path, which would reach __FILE__ and keep ccache from hitting.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=>)
  endif()
endfunction()

# Sets `out` to the C++ sources below the given folders.
function(seekless_sources out)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  # Highway includes a *_simd.cc file once for each instruction set, which a unity build cannot merge.
  set(simd ${sources})
  list(FILTER simd INCLUDE REGEX "_simd\\.cc$")
  set_source_files_properties(${simd} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Makes the library seekless::`folder` from that folder, and from the one after WITH. The other arguments go to
# target_link_libraries.
function(seekless_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 library "" WITH "")
  set(target seekless_${folder})
  seekless_sources(sources ${folder} ${library_WITH})
  add_library(${target} STATIC ${sources})
  add_library(seekless::${folder} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${folder})
  seekless_configure(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} ${library_UNPARSED_ARGUMENTS})
endfunction()
