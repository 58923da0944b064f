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
  - openssl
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
