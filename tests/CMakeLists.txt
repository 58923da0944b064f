find_package(Catch2 3 REQUIRED)

# Each folder under unit/ tests the layer of that name, as the program NAME_tests.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(layer IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  add_executable(${layer}_tests ${sources})
  target_link_libraries(${layer}_tests PRIVATE webkiln_${layer} webkiln_builder Catch2::Catch2WithMain)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
endforeach()

target_link_libraries(onnx_tests PRIVATE webkiln_host)
set_source_files_properties(unit/onnx/conformance.cpp PROPERTIES COMPILE_DEFINITIONS
  "KNOWN_FAILURES=\"${CMAKE_CURRENT_SOURCE_DIR}/unit/onnx/known_failures.txt\"")

# Only so that the lint knows how to read the sources of the wasm build.
file(GLOB sources CONFIGURE_DEPENDS ../host/javascript/*.cpp ../cli/javascript/*.cpp)
add_library(javascript_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(javascript_sources PRIVATE webkiln_cli)

add_subdirectory(fuzz)
