cmake_minimum_required(VERSION 3.25)
project(seekless_released_program LANGUAGES CXX)

find_package(seekless 0.1 REQUIRED)

add_executable(cpp_api cpp_api.cc)
target_link_libraries(cpp_api PRIVATE seekless::reader seekless::converter)
