# Links the program as webkiln.wasm, without Emscripten's JavaScript: npm/engine/program.ts gives it its imports.
add_executable(webkiln cli/javascript/main.cpp)
target_link_libraries(webkiln PRIVATE webkiln_cli)
set_target_properties(webkiln PROPERTIES SUFFIX .wasm)
# A page downloads all of it. These layers take little of a compile's time, so their size counts for more.
foreach(library onnx webkiln_onnx webkiln_tensorflow webkiln_tfjs webkiln_tflite webkiln_custom webkiln_cli)
  target_compile_options(${library} PRIVATE -Oz)
endforeach()
# Above -O1, em++ calls a Binaryen that is later than the one it comes with.
target_link_options(webkiln PRIVATE -O1 --no-entry -sSTANDALONE_WASM -sEXPORTED_FUNCTIONS=_webkiln_main -sFILESYSTEM=0
                    -sASSERTIONS=0 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sINITIAL_HEAP=4MB -sSTACK_SIZE=16MB
                    # With the stack first, its overflow is a trap and damages nothing.
                    -Wl,--stack-first,--compress-relocations,--strip-all)
