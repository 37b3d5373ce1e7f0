cmake_minimum_required(VERSION 3.25)
project(seekless_example LANGUAGES CXX)

find_package(seekless 0.1 REQUIRED)

add_executable(read_pack read_pack.cc)
target_link_libraries(read_pack PRIVATE seekless::reader)
