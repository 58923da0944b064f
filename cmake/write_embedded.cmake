# Writes OUTPUT, which defines `embedded_file` over the files SOURCE_FILES and BINARY_FILES. Each is known by its
# path from SOURCE_DIR or BINARY_DIR.
cmake_minimum_required(VERSION 3.25)

set(cases "")
foreach(tree SOURCE BINARY)
  foreach(file IN LISTS ${tree}_FILES)
    file(RELATIVE_PATH path ${${tree}_DIR} ${file})
    if(path MATCHES "\\.wasm$")
      file(SIZE ${file} size)
      file(READ ${file} digits HEX)
      string(REGEX REPLACE ".." "\\\\x\\0" escapes "${digits}")
      string(APPEND cases "  if (path == \"${path}\") return {\"${escapes}\", ${size}};\n")
    else()
      file(READ ${file} contents)
      string(APPEND cases "  if (path == \"${path}\") return R\"embedded(${contents})embedded\";\n")
    endif()
  endforeach()
endforeach()

file(WRITE ${OUTPUT} "#include \"transpiler/support/embedded.h\"

#include \"transpiler/support/error.h\"

std::string_view webkiln::embedded_file(std::string_view path) {
${cases}  bug(text(\"no embedded file is called {}\", path));
}
")
