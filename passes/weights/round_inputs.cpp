#include "passes/weights/round_inputs.h"

#include "passes/analysis.h"

namespace webkiln {
namespace {

double arithmetic_of(const Gemm& gemm) {
  return estimate(gemm.batches) * estimate(gemm.rows) * estimate(gemm.depth) * estimate(gemm.columns);
}

/// Rounding a small layer, such as a classifier's head or a gate, harms as much as rounding a large one.
double least_arithmetic(const Graph& graph) {
  constexpr double kShareOfAverage = 0.05;
  double total = 0;
  int count = 0;
  for_each_node(graph.body, [&](const Node& node) {
    if (const auto* gemm = node.as<Gemm>()) {
      total += arithmetic_of(*gemm);
      ++count;
    }
  });
  return count == 0 ? 0 : kShareOfAverage * total / count;
}

/// A first layer's input is too sensitive, and Winograd's algorithm on floats is as fast as bytes are.
bool suits_bytes(const Patches& patches) {
  constexpr double kFewestChannels = 16;
  const Window& window = patches.window;
  const bool is_winograds =
      window.size == std::array<std::int64_t, 2>{3, 3} && window.stride == std::array<std::int64_t, 2>{1, 1};
  return estimate(patches.channels) >= kFewestChannels && !is_winograds;
}

/// Short sums and few columns do not repay the rounding of each row.
bool is_worth_rounding(const Gemm& gemm, double least) {
  constexpr double kShortestSum = 48;
  constexpr double kFewestColumns = 48;
  return estimate(gemm.depth) >= kShortestSum && estimate(gemm.columns) >= kFewestColumns &&
         arithmetic_of(gemm) >= least && (!gemm.patches || suits_bytes(*gemm.patches));
}

template <typename Visit>
void for_each_gemm(Graph& graph, const Visit& visit) {
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      if (auto* gemm = node.as<Gemm>()) visit(*gemm);
    }
  });
}

}  // namespace

std::set<Value> panels_worth_quantizing(const Graph& graph) {
  const double least = least_arithmetic(graph);
  std::set<Value> panels;
  for_each_node(graph.body, [&](const Node& node) {
    const auto* gemm = node.as<Gemm>();
    if (gemm != nullptr && gemm->packed && is_worth_rounding(*gemm, least)) panels.insert(*gemm->packed);
  });
  return panels;
}

void allow_rounding(Graph& graph) {
  const double least = least_arithmetic(graph);
  for_each_gemm(graph, [&](Gemm& gemm) {
    if (gemm.encoding && (gemm.encoding->bits == 4 || is_worth_rounding(gemm, least))) gemm.may_round_input = true;
  });
}

void forbid_rounding(Graph& graph) {
  for_each_gemm(graph, [](Gemm& gemm) { gemm.may_round_input = false; });
}

}  // namespace webkiln
