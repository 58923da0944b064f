#include "codegen/native/native_target.h"

#include "codegen/cpp/compiler.h"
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
  std::vector<InstructionSet> instruction_sets;
  bool has_wide_registers = false;
};

Platform this_platform() {
#if defined(__linux__) && defined(__x86_64__)
  return {"linux-x64",
          {{"avx2", {"-mavx2", "-mfma"}},
           {"avx512", {"-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mprefer-vector-width=512"}}},
          true};
#elif defined(__linux__) && defined(__aarch64__)
  return {"linux-arm64", {{"neon", {}}}};
#else
  fail(Fault::Tool, "the native backend is built only on Linux, for x86-64 and AArch64\n  use --backend wasm in Node");
#endif
}

std::filesystem::path find_tool(std::string_view name) {
  if (const auto path = find_program(name)) return *path;
  fail(Fault::Tool,
       "the native backend needs Clang and LLD, and {} is not on PATH\n"
       "  install them with `conda install -c conda-forge clangxx lld`, or leave native out",
       name);
}

/// An addon links to no library. What little it needs of C's, Node has loaded already, whichever that is.
Variant variant_for(const InstructionSet& set) {
  Variant variant{
      .compile = {find_tool("clang++"), {"--no-default-config", "-fPIC", "-ffp-contract=off", "-fno-stack-protector"}},
      .link = {find_tool("ld.lld"), {"-shared", "--strip-all", "-z", "noexecstack"}}};
  variant.compile.arguments.insert(variant.compile.arguments.end(), set.flags.begin(), set.flags.end());
  return variant;
}

std::string kernel_table(const std::vector<Kernel>& kernels) {
  std::string table = "\n#include \"addon.h\"\n\nconst NamedKernel kKernels[] = {\n";
  for (const Kernel& kernel : kernels) table += text("    {{\"{0}\", {0}}},\n", kernel.name);
  return table + "    {},\n};\n";
}

class NativeTarget final : public CppTarget {
 public:
  NativeTarget() : CppTarget(this_platform().has_wide_registers) {}

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    const Platform platform = this_platform();
    const std::string source = cpp_source(kernels) + kernel_table(kernels);
    std::vector<std::string> library = library_sources_for(kernels);
    library.emplace_back("addon.cpp");
    std::vector<Variant> variants;
    variants.reserve(platform.instruction_sets.size());
    for (const InstructionSet& set : platform.instruction_sets) variants.push_back(variant_for(set));

    const std::vector<std::string> addons = build_kernels(source, library, variants);
    for (std::size_t i = 0; i < addons.size(); ++i) {
      const std::string& set = platform.instruction_sets[i].name;
      artifacts.files.push_back({set, text("{}-{}.node", platform.name, set), addons[i]});
    }
    artifacts.sources.push_back({"", "kernels.cpp", source});
    for (GeneratedFile& file : cpu_library()) artifacts.sources.push_back(std::move(file));
  }
};

}  // namespace

std::unique_ptr<Target> make_native_target() { return std::make_unique<NativeTarget>(); }

}  // namespace webkiln
