c_compiler: [clang]
c_compiler_version: ["21"]
cxx_compiler: [clangxx]
cxx_compiler_version: ["21"]
