#include "codegen/wasm/toolchain.h"

#include <filesystem>

#include "codegen/cpp/compiler.h"
#include "codegen/wasm/memory_import.h"
#include "transpiler/support/error.h"
#include "transpiler/support/process.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

/// The folder of Emscripten's own clang and linker. Kernels need no C library, and calling these directly saves the
/// half second that em++ takes to start.
fs::path find_llvm() {
  const auto driver = find_program("em++");
  if (!driver) {
    fail(Fault::Tool,
         "the wasm backend needs Emscripten, and em++ is not on PATH\n"
         "  install it with `conda install -c conda-forge emscripten`, or leave wasm out: --backend webgpu,webgl,js");
  }
  std::error_code ignored;
  // As conda lays it out, then as the Emscripten SDK does.
  for (const fs::path& folder : {driver->parent_path(), fs::canonical(*driver, ignored).parent_path() / "../bin"}) {
    if (fs::exists(folder / "wasm-ld", ignored) && fs::exists(folder / "clang++", ignored)) return folder;
  }
  const Outcome outcome = run_process({driver->parent_path() / "em-config", {"LLVM_ROOT"}});
  if (outcome.status != 0) fail(Fault::Tool, "Emscripten does not say where its compiler is:\n{}", outcome.output);
  return outcome.output.substr(0, outcome.output.find('\n'));
}

Variant variant(const fs::path& llvm, bool relaxed) {
  return {.compile = {llvm / "clang++",
                      {"--target=wasm32-unknown-emscripten", "-ffp-contract=off", "-msimd128",
                       relaxed ? "-mrelaxed-simd" : "-mno-relaxed-simd", "-mbulk-memory", "-mnontrapping-fptoint",
                       "-mno-reference-types",
                       // Strength reduction hides the constant offsets that wasm's loads take for free.
                       "-mllvm", "-disable-lsr"}},
          .link = {llvm / "wasm-ld",
                   {"--no-entry", "--import-memory", "--strip-all", "--compress-relocations",
                    "--export=__stack_pointer", "--export=__heap_base", "-z", "stack-size=65536"}}};
}

}  // namespace

WasmModules build_wasm(const std::string& source, const std::vector<std::string>& library) {
  const fs::path llvm = find_llvm();
  const std::vector<std::string> modules = build_kernels(source, library, {variant(llvm, false), variant(llvm, true)});
  return {.simd = with_shareable_memory(modules[0]), .relaxed = with_shareable_memory(modules[1])};
}

}  // namespace webkiln
