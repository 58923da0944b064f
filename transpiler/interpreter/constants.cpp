#include "transpiler/interpreter/constants.h"

#include <algorithm>
#include <map>
#include <memory>

#include "transpiler/interpreter/box.h"
#include "transpiler/interpreter/evaluate_map.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

const Tensor& constant_of(const Graph& graph, Value value) {
  const std::optional<Tensor>& constant = graph[value].constant;
  if (!constant) bug("a constant expression loads a value that is not constant");
  return *constant;
}

/// The part of its source that a Load can reach.
Box reach_of(const Expr& load, const std::vector<std::int64_t>& shape) {
  Box box;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr& index = load.operand(axis);
    const Interval range = index.op() == Op::Index ? bounds(index->dim) : Interval();
    // Under a Branch, an index may lie outside the source.
    const auto inside = [&](std::int64_t at) { return std::clamp<std::int64_t>(at, 0, shape[axis] - 1); };
    box.push_back({.begin = inside(range.low), .end = inside(range.high) + 1});
  }
  return box;
}

/// A body together with a graph of nothing but the constants that it loads.
struct Formula {
  Graph constants;
  Expr body = 0;
};

Formula formula_of(const Graph& graph, const Expr& body) {
  Formula formula;
  std::map<Value, Value> renamed;
  for (const Value source : sources_of(body))
    renamed[source] = formula.constants.new_constant(constant_of(graph, source));
  formula.body = rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Load) return std::nullopt;
    return load(renamed.at(expr->source), expr.type(), expr->operands);
  });
  return formula;
}

/// The same values from constants in memory: of each deferred one, only the part that the body can reach.
Formula with_sources_read(const Graph& graph, const Expr& body) {
  std::map<Value, Box> reached;
  for (const Expr& load : loads_of(body)) {
    const Tensor& source = constant_of(graph, load->source);
    const Box box = source.is_deferred() ? reach_of(load, source.shape()) : whole_box(source.shape());
    Box& all = reached.try_emplace(load->source, box).first->second;
    all = hull(all, box);
  }
  Formula formula;
  std::map<Value, Value> parts;
  for (const auto& [source, box] : reached)
    parts[source] = formula.constants.new_constant(read_box(constant_of(graph, source), box));
  formula.body = rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Load) return std::nullopt;
    std::vector<Expr> indices = expr->operands;
    const Box& box = reached.at(expr->source);
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      if (box[axis].begin != 0) indices[axis] = indices[axis] - box[axis].begin;
    }
    return load(parts.at(expr->source), expr.type(), std::move(indices));
  });
  return formula;
}

Tensor evaluate_in_memory(const Graph& graph, const Expr& body, const std::vector<std::int64_t>& shape, DType dtype) {
  const Bindings constants{.tensor = [&](Value value) -> const Tensor& { return constant_of(graph, value); },
                           .symbol = [](const Atom&) -> std::int64_t { bug("a constant expression uses a symbol"); }};
  Tensor result(dtype, shape);
  evaluate_map(graph, body, constants, result);
  return result;
}

Tensor evaluate_box(const Formula& formula, const Box& box, DType dtype) {
  Index at;
  for (const Span& span : box) at.push_back(Dim::axis(static_cast<int>(at.size()), span.end - span.begin) + span.begin);
  return evaluate_constant(formula.constants, at_indices(formula.body, as_exprs(at)), extents_of(box), dtype);
}

}  // namespace

Tensor evaluate_constant(const Graph& graph, const Expr& body, const std::vector<std::int64_t>& shape, DType dtype) {
  if (std::ranges::none_of(sources_of(body), [&](Value source) { return constant_of(graph, source).is_deferred(); })) {
    return evaluate_in_memory(graph, body, shape, dtype);
  }
  const Formula formula = with_sources_read(graph, body);
  return evaluate_in_memory(formula.constants, formula.body, shape, dtype);
}

Tensor deferred_constant(const Graph& graph, const Expr& body, const std::vector<std::int64_t>& shape, DType dtype) {
  const auto formula = std::make_shared<const Formula>(formula_of(graph, body));
  const std::int64_t size = element_count(shape_of(shape)).constant();
  return tensor_from(dtype, shape, [=](std::int64_t offset, std::span<std::byte> into) {
    const int bits = bit_width(dtype);
    const std::int64_t first = offset * 8 / bits;
    const std::int64_t end = std::min(size, ((offset + std::ssize(into)) * 8 + bits - 1) / bits);
    const std::vector<Cover> covers = covers_of(shape, first, end);
    if (covers.size() == 1 && bits >= 8) {
      evaluate_box(*formula, covers[0].box, dtype).read(offset - byte_size(dtype, first - covers[0].skipped), into);
      return;
    }
    Tensor elements(dtype, {end - first});
    for (const Cover& cover : covers) {
      copy_elements(evaluate_box(*formula, cover.box, dtype), cover.skipped, cover.count, elements,
                    cover.first - first);
    }
    elements.read(offset - byte_size(dtype, first), into);
  });
}

}  // namespace webkiln
