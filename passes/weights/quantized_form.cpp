#include "passes/weights/quantized_form.h"

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

std::optional<DType> code_type(const Graph& graph, const Expr& codes) {
  if (!is_integer(codes.type())) return std::nullopt;
  if (codes.op() == Op::And && constant_value(codes.operand(1)) == 15) return DType::UInt4;
  const std::optional<DType> type = stored_type(graph, codes);
  return type && bit_width(*type) <= 8 ? type : std::nullopt;
}

std::optional<QuantizedForm> as_centred(const Graph& graph, const Expr& expr) {
  const bool has_zero_point = expr.op() == Op::Sub;
  const Expr& widened = has_zero_point ? expr.operand(0) : expr;
  if (widened.op() != Op::Cast) return std::nullopt;
  const std::optional<DType> storage = code_type(graph, widened.operand(0));
  if (!storage) return std::nullopt;
  return QuantizedForm{
      .storage = *storage, .codes = widened.operand(0), .zero_point = has_zero_point ? expr.operand(1) : 0.0};
}

std::optional<QuantizedForm> as_joined(const Graph& graph, const Expr& choice) {
  const auto first = as_quantized(graph, choice.operand(1));
  const auto second = as_quantized(graph, choice.operand(2));
  if (!first || !second || first->storage != second->storage || first->codes.type() != second->codes.type()) {
    return std::nullopt;
  }
  const auto either = [&](const Expr& a, const Expr& b) {
    if (same(a, b)) return a;
    // With the conversion outside, the joined table keeps its narrow type.
    if (a.op() == Op::Cast && b.op() == Op::Cast && a.operand(0).type() == b.operand(0).type()) {
      return cast(a.type(), branch(choice.operand(0), a.operand(0), b.operand(0)));
    }
    return branch(choice.operand(0), a, b);
  };
  return QuantizedForm{.storage = first->storage,
                       .codes = either(first->codes, second->codes),
                       .zero_point = either(first->zero_point, second->zero_point),
                       .scale = either(first->scale, second->scale)};
}

}  // namespace

std::optional<QuantizedForm> as_quantized(const Graph& graph, const Expr& weights) {
  if (weights.type() != DType::Float32) return std::nullopt;
  if (weights.op() == Op::Branch) return as_joined(graph, weights);
  if (weights.op() != Op::Mul) return as_centred(graph, weights);
  for (const std::size_t side : {0, 1}) {
    if (auto form = as_quantized(graph, weights.operand(side))) {
      const Expr& factor = weights.operand(1 - side);
      form->scale = constant_value(form->scale) == 1 ? factor : form->scale * factor;
      return form;
    }
  }
  return std::nullopt;
}

std::optional<DType> stored_type(const Graph& graph, const Expr& expr) {
  if (expr.op() == Op::Load) return graph[expr->source].dtype;
  if (expr.op() != Op::Branch) return std::nullopt;
  const std::optional<DType> type = stored_type(graph, expr.operand(1));
  return type == stored_type(graph, expr.operand(2)) ? type : std::nullopt;
}

}  // namespace webkiln
