#include "passes/fusion/narrow_attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "passes/analysis.h"
#include "transpiler/ir/attention.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// The longest run of batches that all of `shared` are the same for.
std::int64_t longest_run(const std::vector<Expr>& shared, const Dim& batches) {
  constexpr std::int64_t kMostHeads = 128;
  std::int64_t run = kMostHeads;
  while (!std::ranges::all_of(shared, [&](const Expr& expr) { return is_shared_by_runs(expr, batches, run); })) --run;
  return run;
}

bool has_key(const Expr& expr) { return free_axes(expr).contains(kColumnAxis); }

// --- Masks that compare positions.

/// slope * key + rest.
struct Line {
  std::int64_t slope = 0;
  Expr rest;
};

std::optional<Line> as_line(const Expr& expr) {
  if (!has_key(expr)) return Line{0, expr};
  if (expr.op() == Op::Index) {
    const std::optional<Dim> slope = stride_along(expr->dim, kColumnAxis);
    if (!slope || !slope->is_constant()) return std::nullopt;
    return Line{slope->constant(), with_axis(expr, kColumnAxis, 0)};
  }
  if (expr.op() == Op::Cast && expr.type() == DType::Int64 && expr.operand(0).op() == Op::Index) {
    const std::optional<Line> narrow = as_line(expr.operand(0));
    return narrow ? std::optional(Line{narrow->slope, cast(DType::Int64, narrow->rest)}) : std::nullopt;
  }
  if (expr.op() != Op::Add && expr.op() != Op::Sub) return std::nullopt;
  const std::optional<Line> left = as_line(expr.operand(0));
  const std::optional<Line> right = as_line(expr.operand(1));
  if (!left || !right) return std::nullopt;
  return Line{left->slope + (expr.op() == Op::Add ? right->slope : -right->slope),
              binary(expr.op(), left->rest, right->rest)};
}

/// Moving such a number to the other side of a comparison could overflow.
bool is_huge(const Expr& expr) {
  const double number = expr.op() == Op::Index ? expr->dim.constant() : constant_value(expr).value_or(0);
  return std::abs(number) >= 0x1p30;
}

/// Makes `condition` one of the attention's bounds, if it compares the key's position with something.
bool take_bound(Attention& attention, const Expr& condition) {
  if ((condition.op() != Op::Less && condition.op() != Op::LessEqual) || any_of(condition, is_huge) ||
      contains(condition, Op::Accumulator)) {
    return false;
  }
  const DType type = condition.operand(0).type();
  if (type != DType::Int32 && type != DType::Int64) return false;
  const std::optional<Line> low = as_line(condition.operand(0));
  const std::optional<Line> high = as_line(condition.operand(1));
  if (!low || !high || std::abs(low->slope - high->slope) != 1) return false;
  const bool is_end = low->slope > high->slope;
  Expr limit = is_end ? high->rest - low->rest : low->rest - high->rest;
  if (const std::optional<Dim> dim = to_dim(limit)) limit = *dim;
  if (limit.type() == DType::Int64) limit = cast(DType::Int32, clamp(limit, -1, attention.keys));
  if (is_end == (condition.op() == Op::LessEqual)) limit = min(limit, attention.keys - 1) + 1;
  std::optional<Expr>& bound = is_end ? attention.end_key : attention.first_key;
  bound = bound ? binary(is_end ? Op::Min : Op::Max, *bound, limit) : limit;
  return true;
}

/// What is left of `condition` once its bounds are taken.
Expr without_bounds(Attention& attention, const Expr& condition) {
  if (condition.op() != Op::And) return take_bound(attention, condition) ? integer_constant(DType::Bool, 1) : condition;
  const Expr left = without_bounds(attention, condition.operand(0));
  return left & without_bounds(attention, condition.operand(1));
}

void take_bounds(Attention& attention) {
  const Expr hidden = lowest(DType::Float32);
  Expr rest = integer_constant(DType::Bool, 1);
  Expr score = attention.score;
  for (; score.op() == Op::Select && same(score.operand(2), hidden); score = Expr(score.operand(1)))
    rest = rest & without_bounds(attention, score.operand(0));
  if (attention.first_key || attention.end_key) attention.score = select(rest, score, hidden);
}

// --- Masks that are tensors, as exporters write them.

/// They hide a key by adding the lowest float or minus infinity. Neighbouring floats lie 1e31 apart down here, so such
/// a key has no weight at all beside any key whose score is above this.
constexpr double kHidden = -0x1p127;

bool is_hiding_number(const Expr& expr) { return constant_value(expr).value_or(0) <= kHidden; }

/// True if the product does no more than shift the score, so that it cannot undo a mask.
bool is_shifted_by_product(const Expr& score) {
  return !any_of(score, [](const Expr& expr) {
    if (expr.op() == Op::Accumulator || !contains(expr, Op::Accumulator)) return false;
    if (expr.op() == Op::Mul || expr.op() == Op::Div) {
      return contains(expr.operand(1), Op::Accumulator) || !free_axes(expr.operand(1)).empty();
    }
    constexpr std::array kGentle = {Op::Add, Op::Sub, Op::Max, Op::Tanh, Op::Select};
    return std::ranges::count(kGentle, expr.op()) == 0;
  });
}

/// Such a mask may hide every key from a row of padding, which then attends to all of them alike. So no range can be
/// proved, and a Map finds it in each run.
class MaskScanner {
 public:
  MaskScanner(Graph& graph, const std::map<Value, Expr>& bodies) : graph_(graph), bodies_(bodies) {}

  /// Bounds the keys of `node`, and adds to `nodes` what has to run before it.
  void scan(Node& node, std::vector<Node>& nodes) {
    Attention& attention = *node.as<Attention>();
    if (!is_shifted_by_product(attention.score) || values_read(node).size() >= kMostKernelInputs) return;
    const Expr mask = replace(attention.score, accumulator(), cast(DType::Float32, 0));
    if (!hides_keys_by_query(mask)) return;
    const Dim run = free_axes(mask).contains(kBatchAxis) ? longest_run({mask}, attention.batches) : attention.batches;
    const Shape shape = {run == attention.batches ? 1 : floor_div(attention.batches, run), attention.queries, 2};
    const Index at = axes_of(shape);
    // How far the keys that are not hidden reach: from the last key backwards, and from the first forwards.
    const Dim key = graph_.new_axis(attention.keys);
    const Expr is_hidden = less_equal(at_indices(mask, {at[0] * run, at[1], key}), kHidden);
    const Expr reach =
        reduce(Op::Max, key, select(is_hidden, 0, choose(at[2], key + 1, attention.keys - key)), attention.keys);
    const auto [entry, is_new] = scans_[with_canonical_reductions(reach)].try_emplace(shape);
    if (is_new) {
      entry->second = graph_.new_value(DType::Int32, shape);
      nodes.push_back({Map{reach}, {}, {entry->second}, node.origins});
    }
    const Index own = axes_of({attention.batches, attention.queries});
    const auto found = [&, reaches = entry->second](int side) {
      const Expr length = graph_.load(reaches, Index{shape[0] == 1 ? 0 : floor_div(own[0], run), own[1], side});
      return select(less(0, length), length, attention.keys);
    };
    attention.first_key = attention.keys - found(0);
    attention.end_key = found(1);
  }

 private:
  /// Whether a scan is likely to pay. An encoder's mask of padding is the same for every query, and mostly hides none.
  [[nodiscard]] bool hides_keys_by_query(Expr mask) const {
    constexpr int kDeepest = 6;
    for (int depth = 0; depth < kDeepest && node_count(mask) <= kMostExprNodes; ++depth) {
      for (const Value source : sources_of(mask)) {
        if (const auto body = bodies_.find(source); body != bodies_.end() && !contains(body->second, Op::Reduce))
          mask = inline_map(mask, source, body->second);
      }
    }
    const auto pairs_query_and_key = [](const Expr& expr) {
      const bool looks_up_or_compares = expr.op() == Op::Load || expr.op() == Op::Less || expr.op() == Op::LessEqual;
      return looks_up_or_compares && has_key(expr) && free_axes(expr).contains(kRowAxis);
    };
    return any_of(mask, is_hiding_number) && any_of(mask, pairs_query_and_key);
  }

  Graph& graph_;
  const std::map<Value, Expr>& bodies_;
  /// The layers of a model share one.
  ExprMap<std::map<Shape, Value>> scans_;
};

}  // namespace

void narrow_attention(Graph& graph) {
  const std::map<Value, Expr> bodies = map_bodies(graph);
  for_each_region(graph.body, [&](Region& region) {
    MaskScanner scanner(graph, bodies);
    std::vector<Node> nodes;
    for (Node& node : region.nodes) {
      if (auto* attention = node.as<Attention>()) {
        attention->group = longest_run({attention->key.offset, attention->value.offset}, attention->batches);
        take_bounds(*attention);
        if (!attention->first_key && !attention->end_key) scanner.scan(node, nodes);
      }
      nodes.push_back(std::move(node));
    }
    region.nodes = std::move(nodes);
  });
}

}  // namespace webkiln
