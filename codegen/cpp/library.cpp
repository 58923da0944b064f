#include "codegen/cpp/library.h"

#include <algorithm>
#include <array>

#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Each has a header and a source, and is called by the kernels of its kind.
constexpr std::array kTemplates = {KernelKind::Gemm, KernelKind::IntegerGemm, KernelKind::Winograd,
                                   KernelKind::Depthwise, KernelKind::Attention};

std::vector<std::string_view> templates_in(const std::vector<Kernel>& kernels) {
  std::vector<std::string_view> used;
  for (const KernelKind kind : kTemplates) {
    if (std::ranges::count(kernels, kind, &Kernel::kind) > 0) used.push_back(name_of(kind));
  }
  return used;
}

}  // namespace

std::vector<GeneratedFile> cpu_library() {
  std::vector<std::string> names = {"vector.h",   "math.h",    "sizes.h",   "scratch.h",   "kernel.h",
                                    "panel.h",    "panel.cpp", "patches.h", "patches.cpp", "sparse.h",
                                    "sparse.cpp", "addon.h",   "addon.cpp"};
  for (const KernelKind kind : kTemplates)
    names.insert(names.end(), {text("{}.h", name_of(kind)), text("{}.cpp", name_of(kind))});
  std::vector<GeneratedFile> files;
  files.reserve(names.size());
  for (const std::string& name : names)
    files.push_back({"", name, std::string(embedded_file("templates/cpu/" + name))});
  return files;
}

std::vector<std::string> library_sources_for(const std::vector<Kernel>& kernels) {
  std::vector<std::string> sources;
  for (const std::string_view name : templates_in(kernels)) sources.push_back(text("{}.cpp", name));
  if (!sources.empty()) sources.insert(sources.end(), {"panel.cpp", "patches.cpp", "sparse.cpp"});
  return sources;
}

std::string cpp_source(const std::vector<Kernel>& kernels) {
  std::string source = "#include \"kernel.h\"\n";
  for (const std::string_view name : templates_in(kernels)) source += text("#include \"{}.h\"\n", name);
  for (const Kernel& kernel : kernels) source += "\n" + readable_source(kernel);
  return source;
}

std::vector<std::string> build_with_library(const Tools& tools, Backend backend, const std::string& source,
                                            const std::vector<std::string>& library, std::vector<Variant> variants) {
  if (!tools.build_kernels)
    fail(Fault::Tool, "the {} backend needs a C++ compiler, and there is none here", name_of(backend));
  for (Variant& variant : variants) {
    variant.compile.insert(variant.compile.end(),
                           {"-std=c++20", "-O2", "-w", "-ffreestanding", "-nostdinc", "-fno-exceptions", "-fno-rtti",
                            "-fno-math-errno", "-fwrapv", "-fvisibility=hidden",
                            // The generated loops are already vectors, and unrolled where that pays.
                            "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"});
  }
  return tools.build_kernels({.backend = backend,
                              .source = source,
                              .files = cpu_library(),
                              .library = library,
                              .variants = std::move(variants)});
}

}  // namespace webkiln
