#include "codegen/cpp/cpp_target.h"

#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"

namespace webkiln {

std::vector<Launch> CppTarget::launches(Graph& graph, const Node& node) const {
  if (node.as<Map>() != nullptr) return {cpp_map(dialect_, graph, node)};
  if (node.as<Gemm>() != nullptr) {
    if (auto launch = cpp_integer_gemm(dialect_, graph, node)) return {std::move(*launch)};
    std::vector<Launch> winograd = cpp_winograd(dialect_, graph, node);
    return winograd.empty() ? std::vector{cpp_gemm(dialect_, graph, node)} : winograd;
  }
  if (node.as<Attention>() != nullptr) return {cpp_attention(dialect_, graph, node)};
  if (node.as<Depthwise>() != nullptr) {
    if (auto launch = cpp_depthwise(dialect_, graph, node)) return {std::move(*launch)};
  }
  return decomposed(graph, node);
}

std::string CppTarget::meta_slot(int slot, int /*operand_count*/) const { return cpp_meta_slot(slot); }

}  // namespace webkiln
