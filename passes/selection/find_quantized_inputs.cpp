#include "passes/selection/find_quantized_inputs.h"

#include <utility>

#include "passes/analysis.h"
#include "passes/weights/quantized_form.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

bool is_widened_byte(const Expr& expr) {
  return expr.op() == Op::Cast && (expr.operand(0).type() == DType::Int8 || expr.operand(0).type() == DType::UInt8);
}

bool is_same_everywhere(const Expr& expr) { return free_axes(expr).empty() && !contains(expr, Op::Reduce); }

bool is_zero_point_of(const Expr& byte, const Expr& zero) {
  const DType type = byte.operand(0).type();
  const std::optional<double> number = constant_value(zero);
  if (!number) return is_same_everywhere(zero) && is_widened_byte(zero) && zero.operand(0).type() == type;
  return constant_value(cast(DType::Float32, cast(type, zero))) == number;
}

class Finder {
 public:
  explicit Finder(Graph& graph) : graph_(graph), bodies_(map_bodies(graph)) {}

  void find_in(Region& region) {
    for (Node& node : region.nodes) {
      auto* gemm = node.as<Gemm>();
      if (gemm == nullptr || !has_byte_weights(*gemm)) continue;
      const auto body = bodies_.find(node.inputs[0]);
      if (body == bodies_.end()) continue;
      if (is_centred(body->second)) {
        gemm->input_is_quantized = true;
      } else if (const Expr scaled = behind_loads(body->second); is_scaled(scaled)) {
        node.inputs[0] = unscaled(node.inputs[0]);
        gemm->epilogue = gemm->epilogue * scaled.operand(1);
        gemm->input_is_quantized = true;
      }
    }
  }

  /// Puts the Map of each value's integers before the one that now only scales them.
  void split_in(Region& region) const {
    std::vector<Node> nodes;
    for (Node& node : region.nodes) {
      const auto integers = node.as<Map>() != nullptr ? unscaled_.find(node.outputs[0]) : unscaled_.end();
      if (integers != unscaled_.end()) {
        Expr& body = node.as<Map>()->body;
        if (body.op() == Op::Load) {
          const Expr view = graph_.load(unscaled_.at(body->source), body->operands);
          nodes.push_back({Map{view}, {}, {integers->second}, node.origins});
        } else {
          nodes.push_back({Map{body.operand(0)}, {}, {integers->second}, node.origins});
          body = graph_.load(integers->second, axes_of(graph_[integers->second].shape)) * body.operand(1);
        }
      }
      nodes.push_back(std::move(node));
    }
    region.nodes = std::move(nodes);
  }

 private:
  /// Stands for `value` without its scale, as does one for each value that it is a view of.
  Value unscaled(Value value) {
    for (Value view = value; !unscaled_.contains(view); view = bodies_.at(view)->source) {
      unscaled_[view] = graph_.new_value(DType::Float32, graph_[view].shape);
      if (bodies_.at(view).op() != Op::Load) break;
    }
    return unscaled_.at(value);
  }

  [[nodiscard]] bool has_byte_weights(const Gemm& gemm) const {
    const auto form = is_constant_expr(graph_, gemm.weights) ? as_quantized(graph_, gemm.weights) : std::nullopt;
    return form && bit_width(form->storage) == 8;
  }

  [[nodiscard]] Expr behind_loads(Expr expr) const {
    while (expr.op() == Op::Load && bodies_.contains(expr->source)) expr = bodies_.at(expr->source);
    return expr;
  }

  [[nodiscard]] bool is_centred(const Expr& body) const {
    const Expr expr = behind_loads(body);
    if (expr.op() != Op::Sub) return is_widened_byte(expr);
    const Expr byte = behind_loads(expr.operand(0));
    return is_widened_byte(byte) && is_same_everywhere(expr.operand(1)) &&
           is_zero_point_of(byte, behind_loads(expr.operand(1)));
  }

  [[nodiscard]] bool is_scaled(const Expr& body) const {
    return body.op() == Op::Mul && is_same_everywhere(body.operand(1)) && is_centred(body.operand(0));
  }

  Graph& graph_;
  std::map<Value, Expr> bodies_;
  std::map<Value, Value> unscaled_;
};

}  // namespace

void find_quantized_inputs(Graph& graph) {
  Finder finder(graph);
  for_each_region(graph.body, [&](Region& region) { finder.find_in(region); });
  for_each_region(graph.body, [&](Region& region) { finder.split_in(region); });
}

}  // namespace webkiln
