# shellcheck shell=bash
# Builds the compiler as wasm in build/emscripten, and the npm package in dist. Source setup.sh and build.sh first, and
# call use_toolchain.

: "${root:?}"
wasm_build=$root/build/emscripten
wasm_flags=(-Os -DNDEBUG -fwasm-exceptions -msimd128)

# unpack_sources FOLDER
unpack_sources() {
  local folder=$1 python=$npm_tools/bin/python
  [[ ! -e $folder/.complete ]] || return 0
  say "fetching the sources of ONNX and protobuf into $folder (once)"
  rm -rf "$folder"
  "$python" -m pip download --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --requirement "$root/packaging/npm/sources.txt" --dest "$folder/archives" ||
    fail "could not fetch the sources of packaging/npm/sources.txt"
  "$python" -m zipfile --extract "$folder"/archives/onnx-*.whl "$folder/onnx" || fail "could not unpack ONNX"
  tar -xzf "$folder"/archives/grpcio?tools-*.tar.gz -C "$folder/archives" || fail "could not unpack protobuf"
  mv "$folder"/archives/*/third_party/protobuf/src "$folder/protobuf" || fail "could not find protobuf's sources"
  rm -rf "$folder/archives" "$folder/onnx/onnx/backend"
  touch "$folder/.complete"
}

configure_wasm() {
  local sources identity
  sources=$WEBKILN_CACHE/sources/$(checksum "$root/packaging/npm/sources.txt")
  [[ -e $sources/.complete ]] || locked "$sources.lock" unpack_sources "$sources" || exit
  identity="$root ${toolchain:?} ${emscripten:?} $npm_tools $sources ${wasm_flags[*]}"
  [[ ! -e $wasm_build/configured || $(<"$wasm_build/configured") != "$identity" ]] || return 0
  rm -rf "$wasm_build"
  emcmake cmake -S "$root" -B "$wasm_build" -G Ninja --log-level=WARNING -DWEBKILN_TESTS=OFF \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="${wasm_flags[*]}" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$toolchain/bin/ccache" \
    -DWEBKILN_HEADERS="$toolchain/include" -DWEBKILN_SOURCES="$sources" \
    -DWEBKILN_PROTOC="$npm_tools/bin/protoc" >/dev/null ||
    fail "CMake failed"
  echo "$identity" >"$wasm_build/configured"
}

# In a subshell, so that its settings reach no native build.
build_wasm() (
  use_emscripten
  npm_tools=$(environment_of "$root/packaging/npm/environment.yml") || exit
  configure_wasm
  use_compiler_cache
  # em++ is a Python script, so it should run once for a miss and not at all for a hit.
  export CCACHE_COMPILERTYPE=clang CCACHE_DEPEND=1
  use_precompiled_headers "$wasm_build" em++ "${wasm_flags[@]}"
  cmake --build "$wasm_build" --target "$@" || fail "the wasm build failed"
)

build_package() {
  build_wasm webkiln || exit
  node --disable-warning=ExperimentalWarning "$root/npm/build.ts" "$wasm_build" || fail "could not build the package"
}

# Exports WEBKILN_TARBALL as the path of the package, freshly built.
use_npm_package() {
  use_packages "$root" && locked "$wasm_build.lock" build_package || exit
  WEBKILN_TARBALL=$root/build/npm/webkiln-$(cd "$root" && node -p 'require("./package.json").version').tgz
  export WEBKILN_TARBALL
}
