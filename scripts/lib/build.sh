# shellcheck shell=bash
# Builds the C++ targets in build/release. Source setup.sh first, and call use_toolchain.

: "${root:?}"
build=$root/build/release
# Names the clone and the toolchain, and is as old as the start of the last good build of the program.
stamp=$build/built
release_flags=(-O2 -DNDEBUG)
# NDEBUG_SANITIZER keeps Abseil's containers laid out as they are in the protobuf library, which has no sanitizer.
sanitizer_flags=(-gline-tables-only -DNDEBUG -DNDEBUG_SANITIZER "-fsanitize=address,undefined" -fno-sanitize-recover=all)

# configure FOLDER [CMAKE OPTIONS...]
configure() {
  local folder=$1 linker=
  shift
  [[ $OSTYPE != linux* ]] || linker=-fuse-ld=lld
  cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_PREFIX_PATH="${toolchain:?}" \
    -DCMAKE_C_COMPILER="$toolchain/bin/clang" \
    -DCMAKE_CXX_COMPILER="$toolchain/bin/clang++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$toolchain/bin/ccache" \
    -DCMAKE_EXE_LINKER_FLAGS="$linker" "$@"
}

# With paths relative to the clone, a second clone builds from the first one's objects.
use_compiler_cache() {
  export CCACHE_DIR=${CCACHE_DIR:-$WEBKILN_CACHE/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

# use_sanitized_build FOLDER FLAGS...: sets up a build under AddressSanitizer and UndefinedBehaviorSanitizer.
use_sanitized_build() {
  local folder=$1
  shift
  use_compiler_cache
  # The precompiled headers are made with the release flags.
  unset CCACHE_PREFIX
  # Containers that both webkiln and the protobuf library touch would look as if they overflow.
  export ASAN_OPTIONS=detect_container_overflow=0 UBSAN_OPTIONS=print_stacktrace=1
  configure "$folder" -DCMAKE_CXX_FLAGS="${sanitizer_flags[*]} $*" -DCatch2_ROOT="${test_tools:?}" ||
    fail "CMake failed"
}

configure_release() {
  local identity="$root $toolchain"
  [[ ! -e $build/configured || $(<"$build/configured") != "$identity" ]] || return 0
  rm -rf "$build"
  configure "$build" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="${release_flags[*]}" -DWEBKILN_TESTS=OFF ||
    fail "CMake failed"
  echo "$identity" >"$build/configured"
}

# Adds the unit tests and the fuzzers to that build. Call use_test_tools first.
configure_tests() {
  configure_release
  [[ ! -e $build/configured-tests || $(<"$build/configured-tests") != "${test_tools:?}" ]] || return 0
  configure "$build" -DWEBKILN_TESTS=ON -UCatch2_DIR -DCatch2_ROOT="$test_tools" || fail "CMake failed"
  echo "$test_tools" >"$build/configured-tests"
}

# use_precompiled_headers FOLDER COMPILER FLAGS...
use_precompiled_headers() {
  local header=$root/cmake/standard_headers.h
  export PRECOMPILED_HEADERS=$1/standard_headers.pch
  shift
  # By name, since ccache would split a path at its spaces.
  export CCACHE_PREFIX=with-precompiled-headers.sh PATH=$PATH:$root/scripts/lib
  [[ $PRECOMPILED_HEADERS -nt $header ]] ||
    "$@" -std=c++20 -fpch-instantiate-templates -x c++-header -c "$header" -o "$PRECOMPILED_HEADERS" ||
    fail "the compiler failed"
}

build_tests() {
  configure_tests
  build_targets "$@"
}

build_targets() {
  configure_release
  use_compiler_cache
  use_precompiled_headers "$build" clang++ "${release_flags[@]}"
  cmake --build "$build" --target "$@" || fail "the build failed"
}

# Asking Ninja would cost more than most commands do. A folder's own time shows that a file has left it.
program_is_current() {
  local sources=(CMakeLists.txt cli cmake codegen compiler host package.json package-lock.json passes runtime templates transpiler)
  [[ -x $build/webkiln && -e $stamp && $(<"$stamp") == "$root $toolchain" ]] &&
    [[ -z $(cd "$root" && find "${sources[@]}" -cnewer "$stamp" -print -quit 2>/dev/null) ]]
}

build_program() {
  program_is_current && return
  say "building (the first time takes some minutes)"
  echo "$root $toolchain" >"$build.started"
  build_targets webkiln
  mv "$build.started" "$stamp"
}

use_program() { program_is_current || locked "$build.lock" build_program; }
