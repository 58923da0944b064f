# libFuzzer comes with Clang, but not with Apple's.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

add_library(fuzz_harness OBJECT harness.cpp)
target_link_libraries(fuzz_harness PUBLIC webkiln_support)
add_library(json_mutator OBJECT json_mutator.cpp)
target_link_libraries(json_mutator PUBLIC webkiln_support nlohmann_json::nlohmann_json)
# Sanitizers would slow the mutator down, and its coverage says nothing about a reader.
target_compile_options(json_mutator PRIVATE -fno-sanitize=all)

# Makes NAME.cpp the program NAME_fuzzer. Coverage guides it through the layers only if scripts/fuzz built them.
function(webkiln_fuzzer name)
  add_executable(${name}_fuzzer ${name}.cpp)
  target_compile_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE -fsanitize=fuzzer fuzz_harness ${ARGN})
endfunction()

webkiln_fuzzer(onnx webkiln_onnx)
webkiln_fuzzer(onnx_text webkiln_onnx)
webkiln_fuzzer(tensor_proto webkiln_onnx)
webkiln_fuzzer(tfjs webkiln_tfjs json_mutator)
webkiln_fuzzer(tflite webkiln_tflite)
webkiln_fuzzer(manifest webkiln_custom webkiln_onnx json_mutator)
webkiln_fuzzer(lowerings webkiln_onnx webkiln_tfjs webkiln_tflite)
target_sources(lowerings_fuzzer PRIVATE misuses.cpp)
# These two take single files, since linking their layers would build every backend under the sanitizers.
webkiln_fuzzer(report webkiln_ir json_mutator)
target_sources(report_fuzzer PRIVATE ../../codegen/backend_names.cpp ../../codegen/bundle/report.cpp)
webkiln_fuzzer(npy webkiln_ir)
target_sources(npy_fuzzer PRIVATE ../../cli/npy.cpp)
