cmake_minimum_required(VERSION 3.25)
project(compiler_loop LANGUAGES CXX)

find_package(tilesim REQUIRED)
add_executable(compiler_loop main.cpp)
target_link_libraries(compiler_loop PRIVATE tilesim::tilesim)
