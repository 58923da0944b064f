#include "codegen/cpp/cpp_target.h"

#include "codegen/cpp/block_gemm.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/cpp_printer.h"
#include "codegen/cpp/product.h"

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

bool has_epilogue_kernel(const Node& node) {
  return node.as<Gemm>() != nullptr || (node.as<Depthwise>() != nullptr && suits_cpp_depthwise(*node.as<Depthwise>()));
}

/// Each block of rows decodes compressed weights again, which a small layer can spare itself for little memory. A few
/// rows gain more from reading fewer bytes.
bool is_worth_decoding_once(const Graph& graph, const Gemm& gemm) {
  constexpr double kMostWeights = 1 << 18;
  constexpr double kFewestRows = 9;
  return !gemm.packed && has_fixed_weights(graph, gemm) && estimate(gemm.rows) >= kFewestRows &&
         estimate(gemm.batches * gemm.depth * gemm.columns) <= kMostWeights;
}

}  // namespace

CppTarget::CppTarget(bool has_wide_registers)
    : features_{.has_activations = true,
                .lanes = cpu::kLanes,
                .wide_lanes = cpu::kWideLanes,
                .has_wide_registers = has_wide_registers,
                .vectorizes_reductions = true,
                .has_vector_form = has_vector_form,
                .loads_vector = loads_vector} {}

std::vector<Launch> CppTarget::launches(Graph& graph, const Node& node) const {
  if (node.as<Map>() != nullptr) return {cpp_map(features_, graph, node, {node.outputs[0]})};
  if (node.as<Attention>() != nullptr) return cpp_attention(features_, *this, graph, node);
  return has_epilogue_kernel(node) ? launches_with(graph, node, {}) : decomposed(graph, node);
}

bool CppTarget::can_store(const Graph& /*graph*/, const Node& node, const Stores& /*stores*/) const {
  return has_epilogue_kernel(node);
}

std::vector<Launch> CppTarget::launches_with(Graph& graph, const Node& original, const Stores& stores) const {
  Node node = stores.redirect(original);
  const Outlets& outlets = stores.outlets;
  if (node.as<Depthwise>() != nullptr) return {cpp_depthwise(features_, graph, node, outlets)};
  if (auto launch = cpp_integer_gemm(features_, graph, node, outlets)) return {std::move(*launch)};
  if (auto launch = cpp_block_gemm(features_, graph, node, outlets)) return {std::move(*launch)};
  for (const auto attempt : {cpp_pruned_gemm, cpp_winograd}) {
    if (std::vector<Launch> launches = attempt(features_, graph, node, outlets); !launches.empty()) return launches;
  }
  std::vector<Launch> launches;
  if (is_worth_decoding_once(graph, *node.as<Gemm>())) launches.push_back(decode_at_load(features_, graph, node));
  launches.push_back(cpp_gemm(features_, graph, node, outlets));
  return launches;
}

std::optional<Launch> CppTarget::launch_into_both(const Graph& graph, const std::array<Node, 2>& maps,
                                                  const std::array<Destination, 2>& to) const {
  return cpp_map_pair(features_, graph, maps, to);
}

std::optional<Launch> CppTarget::launch_into(const Graph& graph, const Node& map, const Destination& to) const {
  return cpp_map(features_, graph, map, to);
}

std::string CppTarget::meta_slot(int slot, int /*operand_count*/) const { return cpp_meta_slot(slot); }

}  // namespace webkiln
