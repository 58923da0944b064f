# Builds the kernel library in templates/cpu as wasm/simd.wasm and wasm/relaxed.wasm, and lists the two in `result`.
# codegen/wasm links each model's own functions with them.
function(webkiln_wasm_library result)
  # The library needs no C library, so Clang and its linker build it without the rest of Emscripten.
  find_program(WEBKILN_WASM_CLANG clang++ REQUIRED)
  find_program(WEBKILN_WASM_LINKER wasm-ld REQUIRED)

  set(from ${PROJECT_SOURCE_DIR}/templates/cpu)
  set(to ${PROJECT_BINARY_DIR}/wasm)
  file(MAKE_DIRECTORY ${to})
  file(GLOB headers CONFIGURE_DEPENDS ${from}/*.h)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${from} ${from}/*.cpp)
  list(REMOVE_ITEM sources addon.cpp)

  set(flags --target=wasm32-unknown-emscripten -std=c++20 -O2 -w -ffreestanding -nostdinc -fno-exceptions -fno-rtti
      -fno-math-errno -fwrapv -fvisibility=hidden -ffp-contract=off
      -msimd128 -mbulk-memory -mnontrapping-fptoint -mno-reference-types
      # The loops are already vectors, and unrolled where that pays.
      -fno-vectorize -fno-slp-vectorize -fno-unroll-loops
      # Strength reduction hides the constant offsets that wasm's loads take for free.
      -mllvm -disable-lsr)
  set(simd_flag -mno-relaxed-simd)
  set(relaxed_flag -mrelaxed-simd)

  foreach(variant simd relaxed)
    set(objects)
    foreach(source IN LISTS sources)
      set(object ${to}/${source}.${variant}.o)
      list(APPEND objects ${object})
      add_custom_command(
        OUTPUT ${object}
        COMMAND ${WEBKILN_WASM_CLANG} ${flags} ${${variant}_flag} -c ${from}/${source} -o ${object}
        DEPENDS ${from}/${source} ${headers}
        COMMENT "Building ${source} for wasm (${variant})"
        VERBATIM)
    endforeach()
    add_custom_command(
      OUTPUT ${to}/${variant}.wasm
      COMMAND ${WEBKILN_WASM_LINKER} --no-entry --import-memory --strip-all --compress-relocations --export=__data_end
              ${objects} -o ${to}/${variant}.wasm
      DEPENDS ${objects}
      COMMENT "Linking the wasm library (${variant})"
      VERBATIM)
  endforeach()
  set(${result} ${to}/simd.wasm ${to}/relaxed.wasm PARENT_SCOPE)
endfunction()
