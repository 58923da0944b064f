name: webkiln-packaging
channels:
  - conda-forge
dependencies:
  - rattler-build
