# Each command is a folder of its name. tools/common holds what they share.
seekless_sources(common_sources common)
add_library(seekless_tools_common STATIC ${common_sources})
seekless_configure(seekless_tools_common)
target_include_directories(seekless_tools_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(seekless_tools_common PRIVATE SEEKLESS_VERSION="${PROJECT_VERSION}")
target_link_libraries(seekless_tools_common PUBLIC seekless::converter seekless::reader CLI11::CLI11
                      nlohmann_json::nlohmann_json)
# The commands only parse and print, and CLI11 is slow to optimise. They cannot do without, though: the linker gives the
# libraries these files' copies of the templates that both use, such as those of std::string.
target_compile_options(seekless_tools_common PUBLIC -O1)
# These two run for each of millions of rows.
set_source_files_properties(common/abridged.cc common/json_output.cc
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)

foreach(command pack-imagenet verify-shards seekless)
  string(REPLACE - _ folder ${command})
  seekless_sources(sources ${folder})
  add_executable(${command} ${sources})
  seekless_configure(${command})
  target_link_libraries(${command} PRIVATE seekless_tools_common)
  if(SKBUILD)
    install(TARGETS ${command} DESTINATION ${SKBUILD_SCRIPTS_DIR})
  else()
    install(TARGETS ${command})
  endif()
endforeach()
