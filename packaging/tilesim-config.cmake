# find_package(tilesim) gives tilesim::tilesim, which needs nothing else.
# find_package(tilesim COMPONENTS models) also gives tilesim::models, which needs SystemC.
include(${CMAKE_CURRENT_LIST_DIR}/tilesim-targets.cmake)

if("models" IN_LIST tilesim_FIND_COMPONENTS AND NOT TARGET tilesim::models)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
  include(${CMAKE_CURRENT_LIST_DIR}/tilesim-models-targets.cmake)
endif()
