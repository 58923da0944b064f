# What building the native program needs, and no more. The tools for tests and packages are in scripts/lib.
name: webkiln
channels:
  - conda-forge
dependencies:
  - libonnx=1.22
  - libprotobuf
  # transpiler/ir/portable_math.cpp calls functions of these two that are not promised to stay.
  - eigen=5.0
  - xsimd=14
  - fmt
  - nlohmann_json>=3.12
  - cli11
  - flatbuffers
  - zlib
  - libabseil
  # transpiler/support/hash.cpp reads the members of its state, whose names change between releases.
  - xxhash=0.8.3
  - cmake
  - ninja
  - ccache
  # The Clang of Emscripten 4.0.9.
  - clangxx=21
  - lld=21
  - nodejs>=22
