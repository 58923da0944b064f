name: webkiln-rust
channels:
  - conda-forge
dependencies:
  - rust
