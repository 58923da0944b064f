#include "codegen/wasm/wasm_target.h"

#include "codegen/cpp/cpp_target.h"
#include "codegen/cpp/library.h"
#include "codegen/wasm/toolchain.h"

namespace webkiln {
namespace {

class WasmTarget final : public CppTarget {
 public:
  WasmTarget() : CppTarget(false) {}

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    const std::string source = cpp_source(kernels);
    const WasmModules modules = build_wasm(source, library_sources_for(kernels));
    artifacts.files.push_back({"simd", "simd.wasm", modules.simd});
    artifacts.files.push_back({"relaxed", "relaxed.wasm", modules.relaxed});
    artifacts.sources.push_back({"", "kernels.cpp", source});
    for (GeneratedFile& file : cpu_library()) artifacts.sources.push_back(std::move(file));
  }
};

}  // namespace

std::unique_ptr<Target> make_wasm_target() { return std::make_unique<WasmTarget>(); }

}  // namespace webkiln
