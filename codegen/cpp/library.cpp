#include "codegen/cpp/library.h"

#include <algorithm>
#include <array>

#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Each has a header and a source, and is called by the kernels of its kind.
constexpr std::array kTemplates = {KernelKind::Gemm,       KernelKind::IntegerGemm, KernelKind::BlockGemm,
                                   KernelKind::PrunedGemm, KernelKind::Winograd,    KernelKind::Depthwise,
                                   KernelKind::Attention};

std::vector<std::string_view> templates_in(const std::vector<Kernel>& kernels) {
  std::vector<std::string_view> used;
  for (const KernelKind kind : kTemplates) {
    if (std::ranges::count(kernels, kind, &Kernel::kind) > 0) used.push_back(name_of(kind));
  }
  return used;
}

}  // namespace

std::vector<GeneratedFile> cpu_library() {
  std::vector<std::string> names = {"vector.h", "math.h",     "sizes.h",   "scratch.h", "block_layout.h",
                                    "kernel.h", "panel.h",    "panel.cpp", "patches.h", "patches.cpp",
                                    "sparse.h", "sparse.cpp", "addon.h",   "addon.cpp"};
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

}  // namespace webkiln
