#include "codegen/wasm/wasm_target.h"

#include "codegen/cpp/cpp_target.h"
#include "codegen/cpp/library.h"
#include "codegen/wasm/memory_import.h"

namespace webkiln {
namespace {

Variant variant(bool relaxed) {
  return {.compile = {"--target=wasm32-unknown-emscripten", "-ffp-contract=off", "-msimd128",
                      relaxed ? "-mrelaxed-simd" : "-mno-relaxed-simd", "-mbulk-memory", "-mnontrapping-fptoint",
                      "-mno-reference-types",
                      // Strength reduction hides the constant offsets that wasm's loads take for free.
                      "-mllvm", "-disable-lsr"},
          .link = {"--no-entry", "--import-memory", "--strip-all", "--compress-relocations", "--export=__stack_pointer",
                   "--export=__heap_base", "-z", "stack-size=65536"}};
}

class WasmTarget final : public CppTarget {
 public:
  explicit WasmTarget(const Tools& tools) : CppTarget(false), tools_(tools) {}

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    const std::string source = cpp_source(kernels);
    const std::vector<std::string> modules = build_with_library(
        tools_, Backend::Wasm, source, library_sources_for(kernels), {variant(false), variant(true)});
    artifacts.files.push_back({"simd", "simd.wasm", with_shareable_memory(modules[0])});
    artifacts.files.push_back({"relaxed", "relaxed.wasm", with_shareable_memory(modules[1])});
    artifacts.sources.push_back({"", "kernels.cpp", source});
    for (GeneratedFile& file : cpu_library()) artifacts.sources.push_back(std::move(file));
  }

 private:
  const Tools& tools_;
};

}  // namespace

std::unique_ptr<Target> make_wasm_target(const Tools& tools) { return std::make_unique<WasmTarget>(tools); }

}  // namespace webkiln
