# Each folder is a library that sees only the headers of the folders that it uses, so an include
# against the arrows of docs/architecture.md does not compile.

# SystemC lies on the default include path, so it has to be hidden from those that may not use it.
set(TILESIM_NO_SYSTEMC ${PROJECT_BINARY_DIR}/layers/no_systemc)
foreach(header systemc systemc.h tlm tlm.h)
  file(CONFIGURE OUTPUT ${TILESIM_NO_SYSTEMC}/${header}
       CONTENT "#error \"only models/ and sim/engine may include SystemC\"\n")
endforeach()

# A folder compiles as one unit: the libraries' headers are most of the compile and lint time.
function(tilesim_compile_options target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                         -Wno-missing-field-initializers $<$<BOOL:${TILESIM_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# tilesim_layer(FOLDER [SYSTEMC] [USES layer...] [LINKS library...]) makes tilesim_<folder>.
function(tilesim_layer folder)
  cmake_parse_arguments(ARG "SYSTEMC" "" "USES;LINKS" ${ARGN})
  string(REPLACE "/" "_" name ${folder})
  set(target tilesim_${name})
  set(source_dir ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_dir}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  tilesim_compile_options(${target})

  file(RELATIVE_PATH include_path ${PROJECT_SOURCE_DIR} ${source_dir})
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET include_path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${source_dir} ${include_root}/${include_path} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${include_root}>)

  list(TRANSFORM ARG_USES PREPEND tilesim_)
  target_link_libraries(${target} PUBLIC ${ARG_USES} fmt::fmt PRIVATE ${ARG_LINKS})
  if(ARG_SYSTEMC)
    target_link_libraries(${target} PUBLIC PkgConfig::SystemC)
  else()
    target_include_directories(${target} PRIVATE ${TILESIM_NO_SYSTEMC})
  endif()
endfunction()
