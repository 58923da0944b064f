name: webkiln
channels:
  - conda-forge
dependencies:
  - emscripten=4.0.9
  - libonnx=1.22
  # For the virtual environment of the references, and for the lint's scripts.
  - python
  - libprotobuf
  - eigen
  - fmt
  - nlohmann_json>=3.12
  - cli11
  - catch2=3
  - zlib
  - libabseil
  # transpiler/support/hash.cpp reads the members of its state, whose names change between releases.
  - xxhash=0.8.3
  - cmake
  - ninja
  - ccache
  - cxx-compiler
  - clangxx=21
  - lld
  - clang-tools=21
  - nodejs>=22
  - esbuild
  - ruff
  - mypy
  - shellcheck
  - actionlint
