name: webkiln-test
channels:
  - conda-forge
dependencies:
  - catch2=3
  - clang-format=21
  # For the sanitizers' stack traces.
  - llvm-tools=21
  - ruff
  - mypy
  - shellcheck
  - actionlint
