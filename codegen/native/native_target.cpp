#include "codegen/native/native_target.h"

#include <utility>

#include "codegen/cpp/cpp_target.h"
#include "codegen/cpp/library.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

struct InstructionSet {
  /// The addon's role in the manifest.
  std::string name;
  std::vector<std::string> flags;
};

/// `name` is Node's `${process.platform}-${process.arch}`.
struct Platform {
  std::string name;
  std::string triple;
  std::vector<InstructionSet> instruction_sets;
  bool has_wide_registers = false;
};

Platform platform_of(Architecture architecture) {
  if (architecture == Architecture::None) {
    fail(Fault::Tool,
         "the native backend runs only on Linux, on x86-64 and AArch64\n"
         "  use --backend wasm in Node, or build for another machine with --native-arch");
  }
  if (architecture == Architecture::Arm64) return {"linux-arm64", "aarch64-linux-gnu", {{"neon", {}}}};
  return {"linux-x64",
          "x86_64-linux-gnu",
          {{"avx2", {"-mavx2", "-mfma"}},
           {"avx512", {"-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mprefer-vector-width=512"}}},
          true};
}

/// An addon links to no library. What little it needs of C's, Node has loaded already, whichever that is.
Variant variant_for(const Platform& platform, const InstructionSet& set) {
  Variant variant{.compile = {"--no-default-config", "--target=" + platform.triple, "-fPIC", "-ffp-contract=off",
                              "-fno-stack-protector", "-std=c++20", "-O2", "-w", "-ffreestanding", "-nostdinc",
                              "-fno-exceptions", "-fno-rtti", "-fno-math-errno", "-fwrapv", "-fvisibility=hidden",
                              // The generated loops are already vectors, and unrolled where that pays.
                              "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"},
                  .link = {"-shared", "--strip-all", "-z", "noexecstack"}};
  variant.compile.insert(variant.compile.end(), set.flags.begin(), set.flags.end());
  return variant;
}

std::string kernel_table(const std::vector<Kernel>& kernels) {
  std::string table = "\n#include \"addon.h\"\n\nconst NamedKernel kKernels[] = {\n";
  for (const Kernel& kernel : kernels) table += text("    {{\"{0}\", {0}}},\n", kernel.name);
  return table + "    {},\n};\n";
}

class NativeTarget final : public CppTarget {
 public:
  NativeTarget(Platform platform, const Tools& tools)
      : CppTarget(platform.has_wide_registers), platform_(std::move(platform)), tools_(tools) {}

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    const std::string source = cpp_source(kernels) + kernel_table(kernels);
    std::vector<std::string> library = library_sources_for(kernels);
    library.emplace_back("addon.cpp");
    std::vector<Variant> variants;
    variants.reserve(platform_.instruction_sets.size());
    for (const InstructionSet& set : platform_.instruction_sets) variants.push_back(variant_for(platform_, set));

    if (!tools_.build_kernels) fail(Fault::Tool, "the native backend needs a C++ compiler, and there is none here");
    const std::vector<std::string> addons =
        tools_.build_kernels({.source = source, .files = cpu_library(), .library = library, .variants = variants});
    for (std::size_t i = 0; i < addons.size(); ++i) {
      const std::string& set = platform_.instruction_sets[i].name;
      artifacts.files.push_back({set, text("{}-{}.node", platform_.name, set), addons[i]});
    }
    artifacts.sources.push_back({"", "kernels.cpp", source});
    for (GeneratedFile& file : cpu_library()) artifacts.sources.push_back(std::move(file));
  }

 private:
  Platform platform_;
  const Tools& tools_;
};

}  // namespace

std::unique_ptr<Target> make_native_target(Architecture architecture, const Tools& tools) {
  return std::make_unique<NativeTarget>(platform_of(architecture), tools);
}

}  // namespace webkiln
