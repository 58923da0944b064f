name: webkiln-npm
channels:
  - conda-forge
dependencies:
  # Its protoc must match the sources in sources.txt.
  - libprotobuf=3.21.12
  # pip runs a source package's setup.py even to download it, and that one needs these versions.
  - python=3.11
  - pip
  - setuptools<80
