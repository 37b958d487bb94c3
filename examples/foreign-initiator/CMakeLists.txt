cmake_minimum_required(VERSION 3.25)
project(foreign_initiator LANGUAGES CXX)

find_package(tilesim REQUIRED COMPONENTS models)
add_executable(foreign_initiator main.cpp)
target_link_libraries(foreign_initiator PRIVATE tilesim::models)
