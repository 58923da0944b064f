#include "codegen/custom/shader_support.h"
#include "codegen/webgl/fragment.h"
#include "codegen/webgl/kernels.h"
#include "transpiler/support/error.h"

namespace webkiln {

std::vector<Launch> custom_fragments(const Graph& graph, const Node& node) {
  const CustomCall& call = *node.as<Custom>()->call;
  const KernelFile& kernel = *call.kernel(Language::Glsl);
  std::vector<Launch> launches;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const GlslPrinter printer;
    const code::Function element = element_function(graph, node, i);
    Fragment fragment(graph, node.outputs[i]);
    std::string definitions;
    for (const code::Function& accessor : accessors_of(kGlslFeatures, fragment.writer(), node, kernel))
      definitions += printer.print(accessor);
    // The driver then reports the user's lines as those of source 1.
    definitions += text("#line 1 1\n{}#line 1 0\n", shader_text(kernel, element.name, printer.signature(element)));
    code::FunctionBuilder& f = fragment.main();
    fragment.store_each(
        [&](const Dim& at) { return f.local(code::call(element.name, element.result, {f.scalar(at)})); });
    launches.push_back(fragment.finish(KernelKind::Custom, element_count(graph[node.outputs[i]].shape), definitions));
  }
  return launches;
}

}  // namespace webkiln
