#include "transpiler/builder/control.h"

#include <algorithm>
#include <map>
#include <set>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

void require_same_kind(const Builder& b, Value first, Value second, std::string_view where) {
  if (b.type(first) == b.type(second) && b.rank(first) == b.rank(second)) return;
  fail(Fault::Model, "a value is {} {} {} {} {}: its type and rank must not depend on the run", name_of(b.type(first)),
       to_string(b.shape(first)), where, name_of(b.type(second)), to_string(b.shape(second)));
}

/// Parameters and outputs have compute types, so a constant in a storage type cannot be copied into one.
void widen(Builder& b, std::vector<Value>& values) {
  for (Value& value : values) {
    if (b.graph()[value].dtype == b.type(value)) continue;
    value = elementwise(b, value, [](const Expr& element) { return element; });
  }
}

/// Whether `dim` uses a symbol that was made no earlier than `first`.
bool uses_symbol_from(const Dim& dim, const Dim& first) {
  bool found = false;
  for_each_variable(dim, [&](const Atom& atom) { found |= atom.id >= first.as_atom()->id; });
  return found;
}

/// A random operator draws by a remembered count of runs. Those inside the loop must count its passes too.
void draw_anew_each_pass(const Graph& graph, Loop& node) {
  std::set<Dim> counts;
  for (const auto& [count, next] : graph.remembered) {
    if (count != graph.seed && uses_symbol_from(count, node.counter)) counts.insert(count);
  }
  if (counts.empty()) return;
  const auto with_pass = [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Index || !counts.contains(expr->dim)) return std::nullopt;
    const Expr spread = cast(DType::UInt32, expr) * integer_constant(DType::UInt32, 0x9E3779B1);
    return cast(DType::Int32, spread + cast(DType::UInt32, node.counter));
  };
  for_each_region(node.body, [&](Region& region) {
    for (Node& inner : region.nodes) {
      for (Expr* expr : exprs_of(inner)) *expr = rewrite(*expr, with_pass);
    }
  });
}

/// Builds a loop's body again and again until what it assumed about the shapes holds.
class LoopBuilder {
 public:
  LoopBuilder(Builder& b, std::vector<Value> initial, const LoopBody& body)
      : b_(b), body_(body), carried_count_(initial.size()), initial_(std::move(initial)) {
    widen(b, initial_);
  }

  Pass build(const Dim& limit) {
    Loop node = attempt(limit);
    while (learn_varying_extents(node) || learn_irregular_stacks(node)) node = attempt(limit);
    draw_anew_each_pass(b_.graph(), node);

    std::vector<Value> outputs;
    for (const Value parameter : node.body.parameters) {
      outputs.push_back(b_.graph().new_value(b_.type(parameter), b_.shape(parameter)));
    }
    for (std::size_t i = initial_.size(); i < node.body.results.size(); ++i) {
      const Value slice = node.body.results[i];
      outputs.push_back(b_.graph().new_value(b_.type(slice), inserted(b_.shape(slice), 0, node.counter)));
    }
    const bool runs_to_limit = node.proceed == Dim(1);
    b_.add(std::move(node), initial_, outputs);

    Pass result{.carried = {outputs.begin(), outputs.begin() + static_cast<std::ptrdiff_t>(carried_count_)}};
    std::size_t next = initial_.size();
    for (std::size_t i = 0; i < stack_count_; ++i) {
      Value stack = outputs[irregular_.contains(i) ? irregular_.at(i) : next++];
      // Later nodes can then see that the stack is as long as whatever set the limit.
      if (runs_to_limit) stack = slice(b_, stack, 0, 0, max(limit, 0));
      result.stacked.push_back(stack);
    }
    return result;
  }

 private:
  Loop attempt(const Dim& limit) {
    Graph& graph = b_.graph();
    Loop node{.counter = graph.new_symbol("pass"), .limit = limit};
    std::vector<Value> parameters;
    for (std::size_t i = 0; i < initial_.size(); ++i) {
      Shape shape = b_.shape(initial_[i]);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (varying_.contains({i, axis})) shape[axis] = node.defined.emplace_back(graph.new_symbol("carried"));
      }
      parameters.push_back(graph.new_value(b_.type(initial_[i]), shape));
    }
    node.body = b_.region(parameters, [&] {
      const auto carried_end = parameters.begin() + static_cast<std::ptrdiff_t>(carried_count_);
      const Pass pass = body_(node.counter, {parameters.begin(), carried_end});
      node.proceed = pass.proceed;
      stack_count_ = pass.stacked.size();
      std::vector<Value> results = pass.carried;
      for (const auto& [stack, place] : irregular_) {
        results.push_back(append_slice(b_, parameters[place], pass.stacked[stack]));
      }
      for (std::size_t i = 0; i < stack_count_; ++i) {
        if (!irregular_.contains(i)) results.push_back(pass.stacked[i]);
      }
      widen(b_, results);
      return results;
    });
    return node;
  }

  bool learn_varying_extents(const Loop& node) {
    const std::size_t known = varying_.size();
    for (std::size_t i = 0; i < initial_.size(); ++i) {
      const Value before = node.body.parameters[i];
      const Value after = node.body.results[i];
      require_same_kind(b_, before, after, "before a pass and then");
      for (int axis = 0; axis < b_.rank(before); ++axis) {
        if (b_.shape(before)[axis] != b_.shape(after)[axis]) varying_.emplace(i, axis);
      }
    }
    return varying_.size() > known;
  }

  /// A Loop node can only stack slices whose extents are known outside it. The others are appended pass by pass.
  bool learn_irregular_stacks(const Loop& node) {
    if (!irregular_.empty()) return false;
    for (std::size_t i = 0; i < stack_count_; ++i) {
      const Value item = node.body.results[carried_count_ + i];
      const auto is_inner = [&](const Dim& extent) { return uses_symbol_from(extent, node.counter); };
      Shape empty = inserted(b_.shape(item), 0, 0);
      if (std::ranges::none_of(empty, is_inner)) continue;
      std::ranges::replace_if(empty, is_inner, Dim(0));
      irregular_.emplace(i, initial_.size());
      varying_.emplace(initial_.size(), 0);
      initial_.push_back(filled(b_, empty, number(b_.type(item), 0)));
    }
    return !irregular_.empty();
  }

  Builder& b_;
  const LoopBody& body_;
  std::size_t carried_count_;
  std::size_t stack_count_ = 0;
  std::vector<Value> initial_;
  /// (carried value, axis).
  std::set<std::pair<std::size_t, std::size_t>> varying_;
  /// For a stack that is carried, its place among the carried values.
  std::map<std::size_t, std::size_t> irregular_;
};

}  // namespace

std::vector<Value> splice(Builder& b, Region region) {
  const Origin origin = b.origin();
  for (Node& node : region.nodes) {
    b.set_origin(node.origins.empty() ? origin : node.origins.front());
    b.add(std::move(node.operation), std::move(node.inputs), std::move(node.outputs));
  }
  b.set_origin(origin);
  return region.results;
}

std::vector<Value> conditional(Builder& b, const Dim& condition, Region then_region, Region else_region) {
  const auto widened = [&](Region region) {
    return b.region({}, [&] {
      std::vector<Value> results = splice(b, std::move(region));
      widen(b, results);
      return results;
    });
  };
  If node{.condition = condition,
          .then_region = widened(std::move(then_region)),
          .else_region = widened(std::move(else_region))};
  std::vector<Value> outputs;
  // Extents that are equal within each branch stay equal outside.
  std::map<std::pair<Dim, Dim>, Dim> merged;
  for (std::size_t i = 0; i < node.then_region.results.size(); ++i) {
    const Value first = node.then_region.results[i];
    const Value second = node.else_region.results[i];
    require_same_kind(b, first, second, "in one branch and");
    Shape shape = b.shape(first);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == b.shape(second)[axis]) continue;
      const auto [place, is_new] = merged.try_emplace({shape[axis], b.shape(second)[axis]});
      // An output's shape shows the name, where equal names would promise equal extents.
      const std::string name = text("chosen_{}_{}", first.id, axis);
      if (is_new) place->second = node.defined.emplace_back(b.graph().new_symbol(name));
      shape[axis] = place->second;
    }
    outputs.push_back(b.graph().new_value(b.type(first), shape));
  }
  b.add(std::move(node), {}, outputs);
  return outputs;
}

Value append_slice(Builder& b, Value stack, Value item) {
  const Shape& shape = b.shape(stack);
  if (b.rank(stack) != b.rank(item) + 1 || b.type(stack) != b.type(item)) {
    fail(Fault::Model, "values that a loop gathers must have one type and rank");
  }
  const Dim count = shape[0];
  for (int axis = 0; axis < b.rank(item); ++axis) {
    b.require(max(is_equal(count, 0), is_equal(shape[axis + 1], b.shape(item)[axis])),
              "values that a loop gathers must have one shape, but an extent is {} and then {}",
              {shape[axis + 1], b.shape(item)[axis]});
  }
  const bool is_empty = element_count(shape) == Dim(0);
  return b.map(inserted(b.shape(item), 0, count + 1), [&](const Index& index) {
    const Expr appended = b.load(item, part(index, 1));
    return is_empty ? appended : branch(less(index[0], count), b.load(stack, index), appended);
  });
}

Pass loop(Builder& b, const Dim& limit, const std::vector<Value>& initial, const LoopBody& body) {
  if (limit != Dim(1)) return LoopBuilder(b, initial, body).build(limit);
  Pass pass = body(0, initial);
  for (Value& item : pass.stacked) item = reshape(b, item, inserted(b.shape(item), 0, 1));
  return pass;
}

}  // namespace webkiln
