#include "codegen/wasm/wasm_target.h"

#include "codegen/cpp/cpp_target.h"
#include "codegen/cpp/library.h"
#include "codegen/wasm/kernel_writer.h"
#include "transpiler/support/embedded.h"

namespace webkiln {
namespace {

constexpr std::string_view kSourceHeading =
    "// The statements that the wasm modules were written from, spelled as C++ for reading.\n\n";

class WasmTarget final : public CppTarget {
 public:
  WasmTarget() : CppTarget(false) {}

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    for (const std::string variant : {"simd", "relaxed"}) {
      const std::string name = variant + ".wasm";
      const wasm::Library library = wasm::read_library(embedded_file("wasm/" + name));
      wasm::Linker linker(library);
      for (const Kernel& kernel : kernels) wasm::write_kernel(linker, kernel);
      artifacts.files.push_back({variant, name, linker.link()});
    }
    artifacts.sources.push_back({"", "kernels.cpp", std::string(kSourceHeading) + cpp_source(kernels)});
    for (GeneratedFile& file : cpu_library()) artifacts.sources.push_back(std::move(file));
  }
};

}  // namespace

std::unique_ptr<Target> make_wasm_target() { return std::make_unique<WasmTarget>(); }

}  // namespace webkiln
