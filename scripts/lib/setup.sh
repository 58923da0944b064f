# shellcheck shell=bash
# What the scripts share: the toolchain, the references, npm packages and browsers, each installed when first needed.
# The caller sets `root`. Progress goes to stderr. Nothing here needs a later Bash than macOS's 3.2.

: "${root:?}"
export WEBKILN_CACHE=${WEBKILN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/webkiln}

say() { echo "webkiln: $*" >&2; }

# Exit code 4 is the program's own for a tool that is missing or failed.
fail() {
  say "$*"
  exit 4
}

usage() {
  echo "Usage: $*" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }

# locked FILE COMMAND...: runs the command alone, with its output on stderr, and leaves stdin for the caller.
# The lock goes when its holder ends, however that happens.
locked() {
  local file=$1
  shift
  mkdir -p "${file%/*}" || fail "cannot write to ${file%/*}"
  (
    if have flock; then flock 9; else perl -e 'open(my $lock, ">&=9") or die; flock($lock, 2) or die'; fi
    "$@" 9>&-
  ) 9>"$file" </dev/null >&2
}

checksum() {
  local sum
  sum=$(cksum <"$1")
  echo "${sum%% *}"
}

install_with_rattler() {
  local library=$WEBKILN_CACHE/py-rattler
  if ! have python3 || ! python3 -m pip --version >/dev/null 2>&1; then
    fail "install micromamba, mamba or conda (or Python 3 with pip), then run this again"
  fi
  python3 -m pip install --quiet --disable-pip-version-check --upgrade --target "$library" \
    'py-rattler>=0.15,<1' 'PyYAML>=6,<7' &&
    PYTHONPATH=$library python3 "$root/scripts/lib/create_environment.py" "$1" "$2"
}

create_environment() {
  local file=$1 prefix=$2
  [[ ! -e $prefix/.complete ]] || return 0
  say "installing the packages of ${file#"$root"/} into $prefix (once)"
  rm -rf "$prefix"
  if have micromamba; then
    micromamba create --yes --file "$file" --prefix "$prefix"
  elif have mamba; then
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true mamba env create --file "$file" --prefix "$prefix"
  elif have conda; then
    CONDA_ALWAYS_YES=true conda env create --file "$file" --prefix "$prefix"
  else
    install_with_rattler "$file" "$prefix"
  fi || fail "could not install the packages of $file"
  touch "$prefix/.complete"
}

# Prints the folder of the conda environment that FILE describes. Clones with the same file share it.
environment_of() {
  local prefix
  prefix=$WEBKILN_CACHE/environments/$(checksum "$1")
  [[ -e $prefix/.complete ]] || locked "$prefix.lock" create_environment "$1" "$prefix" || return
  echo "$prefix"
}

# Puts the toolchain on PATH. WEBKILN_TOOLCHAIN names an existing environment to use in place of the shared one.
use_toolchain() {
  toolchain=${WEBKILN_TOOLCHAIN:-$(environment_of "$root/environment.yml")} || exit
  export PATH=$toolchain/bin:$PATH
}

# These two put their programs behind the toolchain's, whose Clang and Node stay the ones in use.
use_test_tools() {
  test_tools=$(environment_of "$root/scripts/lib/test-environment.yml") || exit
  export PATH=${toolchain:?}/bin:$test_tools/bin:$PATH
}

use_emscripten() {
  emscripten=$(environment_of "$root/scripts/lib/emscripten-environment.yml") || exit
  export PATH=${toolchain:?}/bin:$emscripten/bin:$PATH
}

create_reference() {
  [[ ! -e $1/.complete ]] || return 0
  say "installing onnx and onnxruntime into $1 (once)"
  "$3/bin/python" -m venv --clear "$1" || fail "could not make a virtual environment in $1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$2" ||
    fail "could not install the packages of $2"
  touch "$1/.complete"
}

# Puts first on PATH a Python that has the reference versions of onnx and onnxruntime. Call it after the above.
use_reference() {
  local requirements=$root/scripts/lib/reference-requirements.txt python
  python=$(environment_of "$root/scripts/lib/python-environment.yml") || exit
  # A virtual environment works only with the Python that made it.
  reference=$WEBKILN_CACHE/references/$(checksum <(cat "$requirements" && echo "$python"))
  [[ -e $reference/.complete ]] ||
    locked "$reference.lock" create_reference "$reference" "$requirements" "$python" || exit
  export PATH=$reference/bin:$PATH
}

create_conformance_cases() {
  [[ ! -e $1/.complete ]] || return 0
  say "writing ONNX's conformance cases into $1 (once)"
  rm -rf "$1"
  python "$2" "$1" || fail "could not write the conformance cases"
  touch "$1/.complete"
}

# Exports WEBKILN_ONNX_CASES as a folder of ONNX's conformance cases. Call use_reference first.
use_conformance_cases() {
  local writer=$root/scripts/lib/write_conformance_cases.py folder
  folder=$reference/cases/$(checksum "$writer")
  [[ -e $folder/.complete ]] || locked "$folder.lock" create_conformance_cases "$folder" "$writer" || exit
  export WEBKILN_ONNX_CASES=$folder
}

install_packages() {
  local stamp=$1/node_modules/.installed wanted flags=()
  # The root's own script would build the npm package.
  [[ $1 != "$root" ]] || flags=(--ignore-scripts)
  # A link is to someone else's packages, which `npm ci` would delete.
  [[ ! -L $1/node_modules ]] || return 0
  wanted=$(checksum "$1/package-lock.json")
  [[ ! -e $stamp || $(<"$stamp") != "$wanted" ]] || return 0
  say "installing the npm packages of $1"
  (cd "$1" && npm ci ${flags[@]+"${flags[@]}"} --no-audit --no-fund --loglevel=error) || fail "npm could not install the packages of $1"
  echo "$wanted" >"$stamp"
}

use_packages() { locked "$root/build/packages.lock" install_packages "$1"; }

install_from_apt() {
  local sudo=
  [[ $EUID == 0 ]] || sudo=sudo
  have apt-get && $sudo apt-get update -qq &&
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$1"
}

# use_browser SETTING PACKAGE NAME...: exports SETTING as the path of a browser that goes by one of the names.
use_browser() {
  local setting=$1 package=$2 name
  shift 2
  [[ -z ${!setting:-} ]] || return 0
  for name in "$package" "$@"; do
    if have "$name"; then
      export "$setting=$(command -v "$name")"
      return
    fi
  done
  say "installing $package with apt"
  locked "$WEBKILN_CACHE/apt.lock" install_from_apt "$package" || fail "install $package, or set $setting to its path"
  export "$setting=$(command -v "$package")"
}

use_chromium() { use_browser WEBKILN_CHROMIUM chromium chromium-browser google-chrome google-chrome-stable; }
use_firefox() { use_browser WEBKILN_FIREFOX firefox-esr firefox; }
