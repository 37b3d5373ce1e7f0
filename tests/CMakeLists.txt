find_package(GTest CONFIG NO_SYSTEM_ENVIRONMENT_PATH)
if(NOT TARGET GTest::gmock)
  seekless_fail_for_missing(libgtest-dev libgmock-dev)
endif()

seekless_sources(support_sources support)
add_library(seekless_test_support STATIC ${support_sources})
seekless_configure(seekless_test_support)
target_include_directories(seekless_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(seekless_test_support PUBLIC seekless::converter seekless::reader GTest::gmock JPEG::JPEG hwy::hwy
                      PNG::PNG PkgConfig::webp nlohmann_json::nlohmann_json)

# Each folder of *_test.cc files becomes one program, FOLDER_test.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)
foreach(suite ${suites})
  seekless_sources(sources ${suite})
  add_executable(${suite}_test ${sources})
  seekless_configure(${suite}_test)
  # The work is in the libraries. Optimising the tests would only slow the build.
  target_compile_options(${suite}_test PRIVATE -O0)
  target_link_libraries(${suite}_test PRIVATE seekless_test_support GTest::gtest_main)
  add_test(NAME ${suite} COMMAND ${suite}_test --gtest_brief=1)
  set_tests_properties(${suite} PROPERTIES TIMEOUT 600)
endforeach()

if(SEEKLESS_HAS_CUDA)
  target_compile_definitions(cuda_test PRIVATE SEEKLESS_HAS_CUDA)
  target_link_libraries(cuda_test PRIVATE CUDA::cudart_static)
endif()

if(SEEKLESS_FUZZ)
  add_subdirectory(fuzz)
endif()
