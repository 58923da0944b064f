#include "transpiler/ir/ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Range kAnything{.low = -kInfinity, .high = kInfinity};
constexpr Range kExact{.low = -0x1p53, .high = 0x1p53};

Range spanning(std::initializer_list<double> values) { return {.low = std::min(values), .high = std::max(values)}; }
Range hull(const Range& a, const Range& b) { return spanning({a.low, a.high, b.low, b.high}); }
Range product(const Range& a, const Range& b) {
  return spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}
Range truth(bool always, bool never) { return {.low = always ? 1.0 : 0.0, .high = never ? 0.0 : 1.0}; }

/// What is left of `range` once arithmetic has wrapped to `type`.
Range wrapped(const Range& range, DType type) {
  return range.lies_in(kExact) && range.lies_in(range_of(type)) ? range : range_of(type);
}

Range range_of_integer(DType type, std::int64_t stored) {
  return wrapped(spanning({static_cast<double>(stored)}), type);
}

Range range_of_index(const Dim& dim) {
  const Interval known = bounds(dim);
  const auto in_a_word = [](std::int64_t bound) {
    return static_cast<double>(std::clamp<std::int64_t>(bound, INT32_MIN, INT32_MAX));
  };
  return {.low = in_a_word(known.low), .high = in_a_word(known.high)};
}

Range range_of_reduction(const Expr& expr, const Range& term, const Range& count) {
  if (expr.type() == DType::Bool || expr->combine == Op::Min || expr->combine == Op::Max) {
    const Expr identity = identity_of(expr->combine, expr.type());
    return count.low > 0 ? term : hull(term, spanning({*constant_value(identity)}));
  }
  if (expr->combine == Op::Mul) return term.lies_in({0, 1}) ? Range{0, 1} : kAnything;
  return product(term, {.low = std::max(count.low, 0.0), .high = std::max(count.high, 0.0)});
}

Range range_of_logic(Op op, const Range& a, const Range& b) {
  if (op == Op::And) return {.low = a.low * b.low, .high = a.high * b.high};
  if (op == Op::Or) return {.low = std::max(a.low, b.low), .high = std::max(a.high, b.high)};
  return op == Op::Not ? Range{1 - a.high, 1 - a.low} : kAnything;
}

/// Before wrapping. `x` holds the ranges of the operands.
Range range_of_operation(const Expr& expr, const std::vector<Range>& x) {
  const Range& a = x.front();
  const Range& b = x.back();
  switch (expr.op()) {
    case Op::Reduce: return range_of_reduction(expr, a, b);
    case Op::Select:
    case Op::Branch: return hull(a.high == 0 ? x[2] : x[1], a.low == 1 ? x[1] : x[2]);
    case Op::Cast: return expr.type() == DType::Bool ? truth(a.low > 0 || a.high < 0, a.lies_in({0, 0})) : a;
    case Op::Less: return truth(a.high < b.low, a.low >= b.high);
    case Op::LessEqual: return truth(a.high <= b.low, a.low > b.high);
    case Op::Equal: return truth(a.low == b.high && a.high == b.low, a.high < b.low || b.high < a.low);
    default: break;
  }
  if (expr.type() == DType::Bool) return range_of_logic(expr.op(), a, b);
  const double farthest = std::max(-a.low, a.high);
  switch (expr.op()) {
    case Op::Add: return {a.low + b.low, a.high + b.high};
    case Op::Sub: return {a.low - b.high, a.high - b.low};
    case Op::Mul: return product(a, b);
    case Op::Div:
      if (b.low < 0) return {-farthest, farthest};
      return hull({0, 0}, {std::floor(a.low / std::max(b.low, 1.0)), std::floor(a.high / std::max(b.low, 1.0))});
    case Op::Rem: {
      const double most = std::clamp(std::max(-b.low, b.high) - 1, 0.0, farthest);
      return {a.low < 0 ? -most : 0, a.high > 0 ? most : 0};
    }
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::And: return b.low >= 0 ? Range{0, b.high} : kAnything;
    case Op::Neg: return {-a.high, -a.low};
    case Op::Abs: return {0, farthest};
    default: return kAnything;
  }
}

/// Min and Max only pass bounds on, so an end of a 64-bit type does not spoil the other bound.
bool is_exact_at_any_size(Op op) { return op == Op::Min || op == Op::Max; }

class RangeFinder {
 public:
  explicit RangeFinder(const std::function<Range(Value)>& of_source) : of_source_(of_source) {}

  Range of(const Expr& expr) {
    if (is_float(expr.type())) return kAnything;
    if (expr.op() == Op::Constant) return range_of_integer(expr.type(), expr->integer);
    if (expr.op() == Op::Index) return range_of_index(expr->dim);
    if (expr.op() == Op::Load) return of_source_(expr->source);
    if (const auto found = known_.find(expr); found != known_.end()) return found->second;
    std::vector<Range> operands;
    for (const Expr& operand : expr->operands) operands.push_back(of(operand));
    const Range range = range_of_operation(expr, operands);
    return known_[expr] = is_exact_at_any_size(expr.op()) ? range : wrapped(range, expr.type());
  }

 private:
  const std::function<Range(Value)>& of_source_;
  ExprMap<Range> known_;
};

Range range_of_elements(const Tensor& data) {
  const DType type = compute_type(data.dtype());
  if (is_float(type) || data.size() == 0) return range_of(type);
  Range range = range_of_integer(type, piece_of(data, 0, 1).integer_at(0));
  for_each_piece(data, [&](const Tensor& piece, std::int64_t /*first*/) {
    for (std::int64_t i = 0; i < piece.size(); ++i) range = hull(range, range_of_integer(type, piece.integer_at(i)));
  });
  return range;
}

}  // namespace

Range range_of(DType type) {
  if (is_float(type)) return kAnything;
  if (type == DType::Bool) return {0, 1};
  const double count = std::ldexp(1.0, bit_width(type));
  return is_unsigned(type) ? Range{0, count - 1} : Range{-count / 2, count / 2 - 1};
}

Range range_of(const Expr& expr, const std::function<Range(Value)>& of_source) {
  return RangeFinder(of_source).of(expr);
}

ValueRanges::ValueRanges(const Graph& graph) : graph_(graph) {
  for_each_node(graph.body, [this](const Node& node) {
    const auto* routine = node.as<Routine>();
    if (routine != nullptr && routine->kind == Routine::Kind::ArgSort) {
      known_[node.outputs[0]] = {0, range_of_index(graph_[node.inputs[0]].shape[1] - 1).high};
    } else if (const auto* map = node.as<Map>(); map != nullptr && !is_float(map->body.type())) {
      known_[node.outputs[0]] = range_of(map->body, [this](Value source) { return of(source); });
    }
  });
}

Range ValueRanges::of(Value value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const ValueInfo& info = graph_[value];
  return known_[value] = info.constant ? range_of_elements(*info.constant) : range_of(info.dtype);
}

}  // namespace webkiln
