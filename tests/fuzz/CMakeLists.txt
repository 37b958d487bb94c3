# Every test build compiles the sources, so that they cannot rot. Only the preset `fuzz` links them.
add_library(tilesim_fuzz_targets OBJECT mutators.cpp small_jobs.cpp targets.cpp)
tilesim_compile_options(tilesim_fuzz_targets)
target_include_directories(tilesim_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilesim_fuzz_targets PUBLIC tilesim_calibrate tilesim_sweep onnx_proto
                                                  SQLiteCpp nlohmann_json::nlohmann_json)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer-no-link")
  add_executable(tilesim_fuzz)
  target_link_libraries(tilesim_fuzz PRIVATE tilesim_fuzz_targets)
  target_link_options(tilesim_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(tilesim_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
