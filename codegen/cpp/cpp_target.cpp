#include "codegen/cpp/cpp_target.h"

#include "codegen/cpp/block_gemm.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/cpp_printer.h"

namespace webkiln {
namespace {

bool has_vector_form(Op op, DType from) {
  if (op == Op::Div) return is_float(from);
  if (op == Op::Less || op == Op::LessEqual) return from != DType::Bool;
  return op != Op::Rem && op != Op::Pow && op != Op::Sin && op != Op::Cos && op != Op::Atan;
}

bool loads_vector(DType storage, int lanes, bool is_aligned) {
  return bit_width(storage) != 4 || (is_aligned && lanes == cpu::kLanes);
}

}  // namespace

CppTarget::CppTarget(bool has_wide_registers)
    : features_{.has_sigmoid = true,
                .lanes = cpu::kLanes,
                .wide_lanes = cpu::kWideLanes,
                .has_wide_registers = has_wide_registers,
                .vectorizes_reductions = true,
                .has_vector_form = has_vector_form,
                .loads_vector = loads_vector} {}

std::vector<Launch> CppTarget::launches(Graph& graph, const Node& node) const {
  if (node.as<Map>() != nullptr) return {cpp_map(features_, graph, node, {node.outputs[0]})};
  if (node.as<Gemm>() != nullptr) {
    if (auto launch = cpp_integer_gemm(features_, graph, node)) return {std::move(*launch)};
    if (auto launch = cpp_block_gemm(features_, graph, node)) return {std::move(*launch)};
    std::vector<Launch> winograd = cpp_winograd(features_, graph, node);
    return winograd.empty() ? std::vector{cpp_gemm(features_, graph, node)} : winograd;
  }
  if (node.as<Attention>() != nullptr) return cpp_attention(features_, *this, graph, node);
  if (node.as<Depthwise>() != nullptr) {
    if (auto launch = cpp_depthwise(features_, graph, node)) return {std::move(*launch)};
  }
  return decomposed(graph, node);
}

std::optional<Launch> CppTarget::launch_into(const Graph& graph, const Node& map, const Destination& to) const {
  return cpp_map(features_, graph, map, to);
}

std::string CppTarget::meta_slot(int slot, int /*operand_count*/) const { return cpp_meta_slot(slot); }

}  // namespace webkiln
