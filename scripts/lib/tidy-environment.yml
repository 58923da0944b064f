# The toolchain has LLVM 21, whose clang-tidy spends most of its time inside system headers.
name: webkiln-tidy
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  # For the compiler's own headers.
  - clang-22
