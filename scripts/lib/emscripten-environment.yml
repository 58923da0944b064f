# For users' kernels in C++, and for building the compiler itself as wasm.
name: webkiln-emscripten
channels:
  - conda-forge
dependencies:
  - emscripten=4.0.9
  # Kernels may include it.
  - eigen
