# `scripts/package conda` builds this with rattler-build.
package:
  name: webkiln
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: win
  script:
    # Of the user's settings for certificates, rattler-build passes on only this one, which npm does not read.
    - export NODE_EXTRA_CA_CERTS="${SSL_CERT_FILE:-}"
    - cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DCMAKE_PREFIX_PATH="$PREFIX" -DWEBKILN_TESTS=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake
    # For the library of wasm kernels that the program carries.
    - clangxx 21.*
    - lld 21.*
    - ninja
    # For npm, which fetches the packages that the program carries.
    - nodejs >=20
  host:
    - cli11
    - eigen 5.0.*
    - flatbuffers
    - fmt
    - libabseil
    - libonnx 1.22.*
    - libprotobuf
    - nlohmann_json >=3.12
    - xsimd 14.*
    - xxhash 0.8.3.*
    - zlib
  run:
    # For custom operators in C++, and its Clang for the native backend.
    - emscripten 4.0.9.*
    - nodejs >=20
    # Custom operators in C++ may include it.
    - eigen

tests:
  - script:
      - webkiln compile examples/digits/digits.onnx -o digits
      - webkiln check digits --data examples/digits --backend wasm,js
      - cd examples/custom-operators && webkiln compile solve.onnxtxt --ops ops.json -o solve --backend wasm
    files:
      source:
        - examples/custom-operators/
        - examples/digits/

about:
  summary: Compiles neural networks ahead of time into small, fast bundles for browsers and Node
  # The program carries the npm packages that its commands use.
  license: MIT AND Apache-2.0 AND BSD-3-Clause AND ISC
  license_file: LICENSE
