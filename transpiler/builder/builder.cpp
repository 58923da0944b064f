#include "transpiler/builder/builder.h"

#include <algorithm>
#include <utility>

#include "transpiler/interpreter/constants.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The largest value whose elements are followed symbolically.
constexpr std::int64_t kMostElements = 64;
/// The largest constant Map that is evaluated on sight, and the most terms that doing so may sum.
constexpr std::int64_t kMostFolded = 4096;
constexpr double kMostFoldedWork = 1 << 26;
/// The largest constant that a lowering may ask for.
constexpr std::int64_t kMostEvaluated = std::int64_t{1} << 28;

Expr element_of(const Tensor& data, std::int64_t offset) {
  const DType type = compute_type(data.dtype());
  return is_float(type) ? float_constant(type, data.float_at(offset)) : integer_constant(type, data.integer_at(offset));
}

bool is_affordable(const Expr& body, const Shape& shape) {
  const std::int64_t count = element_count(shape).constant();
  return count <= kMostEvaluated && static_cast<double>(count) * work_per_element(body) <= kMostEvaluated * 8;
}

Expr unroll_small_reductions(const Expr& body) {
  return rewrite(body, [](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Reduce) return std::nullopt;
    const auto count = constant_value(expr.operand(1));
    if (!count || *count * node_count(expr) > kMostElements * 16) return std::nullopt;
    const int id = expr->dim.as_atom()->id;
    Expr total = identity_of(expr->combine, expr.type());
    for (int step = 0; step < *count; ++step) {
      total = binary(expr->combine, total, with_axis(expr.operand(0), id, step));
    }
    return total;
  });
}

/// Whether `dim` stays within a few times its largest symbol, and so within the Int32 that a Dim is in a kernel.
bool is_modest(const Dim& dim) {
  constexpr std::int64_t kLargestOffset = 1 << 20;
  return std::abs(dim.constant()) <= kLargestOffset && std::ranges::all_of(dim.terms(), [](const Term& term) {
           const Atom& atom = *term.factors.front();
           return std::abs(term.coefficient) <= 2 && term.factors.size() == 1 && is_modest(atom.left) &&
                  (atom.kind == Atom::Kind::FloorDiv || is_modest(atom.right));
         });
}

/// `dim` computed in Int64.
Expr in_64_bits(const Dim& dim) {
  if (is_modest(dim)) return cast(DType::Int64, dim);
  Expr sum = integer_constant(DType::Int64, dim.constant());
  for (const Term& term : dim.terms()) {
    Expr product = integer_constant(DType::Int64, term.coefficient);
    for (const AtomRef& atom : term.factors) {
      const bool is_quotient = atom->kind == Atom::Kind::FloorDiv && bounds(min(atom->left, atom->right)).low >= 0;
      const bool is_extreme = atom->kind == Atom::Kind::Min || atom->kind == Atom::Kind::Max;
      if (is_modest(dim_of(atom)) || !(is_quotient || is_extreme)) {
        product = product * dim_of(atom);
        continue;
      }
      const Op extreme = atom->kind == Atom::Kind::Min ? Op::Min : Op::Max;
      product = product * binary(is_quotient ? Op::Div : extreme, in_64_bits(atom->left), in_64_bits(atom->right));
    }
    sum = sum + product;
  }
  return sum;
}

/// Restates integer arithmetic as a Dim, so that chains of shape operators stay small.
Expr normalized(const Expr& element) {
  if (is_float(element.type()) || constant_value(element)) return element;
  const auto dim = to_dim(element);
  if (!dim) return element;
  const auto fits = [](std::int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; };
  const bool narrow = fits(dim->constant()) &&
                      std::ranges::all_of(dim->terms(), [&](const Term& term) { return fits(term.coefficient); });
  if (!narrow) return dim->is_constant() ? cast(element.type(), *dim) : element;
  if (bit_width(element.type()) < 64 || dim->is_constant()) return cast(element.type(), *dim);
  const Expr wide = cast(element.type(), in_64_bits(*dim));
  return to_dim(wide) == dim && node_count(wide) <= kMostElements ? wide : element;
}

std::string fill_in(std::string message, const std::vector<Dim>& shown) {
  std::size_t at = 0;
  for (const Dim& dim : shown) {
    at = message.find("{}", at);
    if (at == std::string::npos) break;
    const std::string spelled = to_string(dim);
    message.replace(at, 2, spelled);
    at += spelled.size();
  }
  return message;
}

}  // namespace

Builder::Builder(Graph& graph) : graph_(graph), nodes_(&graph.body.nodes) {}

Value Builder::input(const Port& port, Shape shape) {
  const Value value = graph_.new_value(compute_type(port.dtype), std::move(shape));
  graph_[value].name = port.name;
  graph_[value].strings = port.strings;
  graph_[value].has_other_strings = !port.strings.empty();
  graph_.body.parameters.push_back(value);
  graph_.inputs.push_back(port);
  return value;
}

void Builder::output(const Port& port, Value value) {
  graph_.body.results.push_back(value);
  graph_.outputs.push_back(port);
}

Value Builder::map(const Shape& shape, const std::function<Expr(const Index&)>& element) {
  if (shape.size() > kMaxRank) fail(Fault::Model, "a rank of {} is past the limit of {}", shape.size(), kMaxRank);
  const Expr untyped = element(axes_of(shape));
  const DType type = untyped.type();
  const Dim count = element_count(shape);
  const Expr body = count == 0 ? integer_constant(type, 0) : cast(type, untyped);
  const auto extents = static_shape(shape);
  if (extents && count.constant() > INT32_MAX) {
    fail(Fault::Model, "a tensor of shape {} is past the limit of 2^31 - 1 elements", to_string(shape));
  }

  const std::vector<Expr> loads = loads_of(body);
  const auto all_sources = [&](const std::function<bool(Value)>& holds) {
    return std::ranges::all_of(loads, [&](const Expr& load) { return holds(load->source); });
  };
  const auto is_constant = [&](Value source) { return graph_[source].constant.has_value(); };
  const bool fixed = extents && !has_symbol(body) &&
                     all_sources([&](Value source) { return is_constant(source) || unevaluated_.contains(source); });
  if (fixed && count.constant() <= kMostFolded && all_sources(is_constant) &&
      static_cast<double>(count.constant()) * work_per_element(body) <= kMostFoldedWork) {
    return constant(evaluate_constant(graph_, body, *extents, type));
  }

  std::optional<std::vector<Expr>> elements;
  if (extents && count.constant() <= kMostElements &&
      all_sources([&](Value source) { return is_constant(source) || elements_.contains(source); })) {
    elements = try_elements(shape, body);
  }
  if (elements && std::ranges::all_of(*elements, [](const Expr& x) { return constant_value(x).has_value(); })) {
    Tensor data(type, *extents);
    for (std::int64_t i = 0; i < data.size(); ++i) {
      const Expr& known = (*elements)[i];
      if (is_float(type)) {
        data.set_float(i, known->real);
      } else {
        data.set_integer(i, known.op() == Op::Index ? known->dim.constant() : known->integer);
      }
    }
    return constant(std::move(data));
  }

  const Value output = graph_.new_value(type, shape);
  if (elements) elements_.emplace(output, std::move(*elements));
  if (fixed) unevaluated_.emplace(output, body);
  add(Map{body}, {}, {output});
  return output;
}

std::optional<Expr> Builder::known_element(const Expr& load) const {
  if (load.op() != Op::Load) return std::nullopt;
  const ValueInfo& source = graph_[load->source];
  const auto symbolic = elements_.find(load->source);
  if (!source.constant && symbolic == elements_.end()) return std::nullopt;
  const auto offset = constant_value(graph_.offset_of(load));
  if (!offset) return std::nullopt;
  const auto position = static_cast<std::int64_t>(*offset);
  // Out of range means that a Branch does not take this side.
  if (position < 0 || position >= element_count(source.shape).constant()) return integer_constant(load.type(), 0);
  return source.constant ? element_of(piece_of(*source.constant, position, 1), 0) : symbolic->second[position];
}

Expr Builder::load(Value source, const Index& index) const { return load(source, as_exprs(index)); }

Expr Builder::load(Value source, std::vector<Expr> indices) const {
  const Expr loaded = graph_.load(source, std::move(indices));
  return known_element(loaded).value_or(loaded);
}

std::optional<std::vector<Expr>> Builder::try_elements(const Shape& shape, const Expr& body) const {
  const Expr unrolled = unroll_small_reductions(body);
  std::vector<Expr> elements;
  for (std::int64_t offset = 0; offset < element_count(shape).constant(); ++offset) {
    const Expr element = rewrite(at_indices(unrolled, as_exprs(unflatten(offset, shape))),
                                 [&](const Expr& expr) { return known_element(expr); });
    if (contains(element, Op::Load) || contains(element, Op::Reduce)) return std::nullopt;
    elements.push_back(normalized(element));
    if (node_count(elements.back()) > kMostElements * 4) return std::nullopt;
  }
  return elements;
}

Expr Builder::reduce(Op combine, const Shape& extents, const std::function<Expr(const Index&)>& element) {
  Index axes;
  for (const Dim& extent : extents) axes.push_back(graph_.new_axis(extent));
  Expr total = element(axes);
  for (std::size_t i = axes.size(); i-- > 0;) total = webkiln::reduce(combine, axes[i], total, extents[i]);
  return total;
}

Expr Builder::reduce_counted(Op combine, const Dim& most, const Expr& count,
                             const std::function<Expr(const Dim&)>& element) {
  const Dim axis = graph_.new_axis(most);
  return webkiln::reduce(combine, axis, element(axis), count);
}

void Builder::add(Operation operation, std::vector<Value> inputs, std::vector<Value> outputs) {
  nodes_->push_back({std::move(operation), std::move(inputs), std::move(outputs), {origin_}});
}

Value Builder::before_reshape(Value value) const {
  const auto node = std::find_if(nodes_->rbegin(), nodes_->rend(),
                                 [&](const Node& x) { return x.as<Map>() != nullptr && x.outputs[0] == value; });
  if (node == nodes_->rend()) return value;
  const Expr& body = node->as<Map>()->body;
  const bool reshapes = body.op() == Op::Load && element_count(shape(body->source)) == element_count(shape(value)) &&
                        same(graph_.offset_of(body), flatten(axes_of(shape(value)), shape(value)));
  return reshapes ? body->source : value;
}

Region Builder::region(std::vector<Value> parameters, const std::function<std::vector<Value>()>& build) {
  Region region{.parameters = std::move(parameters)};
  std::vector<Node>* const outer = std::exchange(nodes_, &region.nodes);
  const auto close = [&, read = read_, origin = origin_] {
    nodes_ = outer;
    read_ = read;
    origin_ = origin;
  };
  try {
    region.results = build();
  } catch (...) {
    close();
    throw;
  }
  close();
  return region;
}

void Builder::require(const Dim& condition, const std::string& message, const std::vector<Dim>& shown) {
  if (condition == 0) throw Error(Fault::Model, fill_in(message, shown));
  if (const Interval range = bounds(condition); range.low > 0 || range.high < 0) return;
  add(Check{condition, message, shown}, {}, {});
}

std::optional<Tensor> Builder::constant_of(Value value) {
  if (graph_[value].constant) return graph_[value].constant;
  // The sources become constants of their own for the moment; the graph keeps its nodes.
  std::map<Value, Value> evaluated;
  const auto is_missing = [&](const Expr& load) {
    return !graph_[load->source].constant && !evaluated.contains(load->source);
  };
  // A chain of Maps may be longer than the call stack allows.
  for (std::vector<Value> waiting{value};; waiting.pop_back()) {
    for (bool is_ready = false; !is_ready;) {
      const auto found = unevaluated_.find(waiting.back());
      if (found == unevaluated_.end() || !is_affordable(found->second, shape(found->first))) return std::nullopt;
      const std::vector<Expr> loads = loads_of(found->second);
      const auto missing = std::ranges::find_if(loads, is_missing);
      is_ready = missing == loads.end();
      if (!is_ready) waiting.push_back((*missing)->source);
    }
    const Value next = waiting.back();
    Expr& body = unevaluated_.at(next);
    body = rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
      const auto source = evaluated.find(expr->source);
      return source == evaluated.end() ? expr : graph_.load(source->second, expr->operands);
    });
    Tensor data = evaluate_constant(graph_, body, static_shape(shape(next)).value(), type(next));
    if (next == value) return data;
    evaluated.emplace(next, constant(std::move(data)));
  }
}

std::optional<std::vector<Expr>> Builder::elements_of(Value value) const {
  if (const auto found = elements_.find(value); found != elements_.end()) return found->second;
  const std::optional<Tensor>& data = graph_[value].constant;
  if (!data || data->size() > kMostFolded) return std::nullopt;
  std::vector<Expr> elements;
  elements.reserve(data->size());
  for (std::int64_t i = 0; i < data->size(); ++i) elements.push_back(element_of(*data, i));
  return elements;
}

const std::vector<Dim>& Builder::read_at_run_time(Value value) {
  if (const auto found = read_.find(value); found != read_.end()) return found->second;
  const Dim count = element_count(shape(value));
  const DType from = type(value);
  Expr element = graph_.load_flat(value, Dim::axis(0, count));
  if (from == DType::Int64 || is_float(from)) element = max(element, INT32_MIN);
  if (bit_width(from) == 64 || from == DType::UInt32) element = min(element, INT32_MAX);
  const Value narrow = graph_.new_value(DType::Int32, {count});
  add(Map{cast(DType::Int32, element)}, {}, {narrow});

  const std::string& name = graph_[value].name.empty() ? origin_.name : graph_[value].name;
  std::vector<Dim> symbols;
  symbols.reserve(count.constant());
  for (std::int64_t i = 0; i < count.constant(); ++i) symbols.push_back(graph_.new_symbol(text("{}[{}]", name, i), {}));
  add(Read{symbols}, {narrow}, {});
  return read_[value] = symbols;
}

std::vector<Dim> Builder::dims_of(Value value, Interval range) {
  const Dim count = element_count(shape(value));
  if (!count.is_constant() || count.constant() > kMostFolded) {
    fail(Fault::Model, "an input that gives extents, axes or bounds must have a small fixed length, not {}",
         to_string(count));
  }
  const auto data = constant_of(value);
  const auto elements = elements_of(data ? constant(*data) : value);
  std::vector<Dim> dims;
  for (std::int64_t i = 0; i < count.constant(); ++i) {
    const std::optional<Dim> known = elements ? to_dim((*elements)[i]) : std::nullopt;
    const Dim dim = known ? *known : read_at_run_time(value)[i];
    if (range.low > -Interval::kUnbounded) {
      require(1 - is_less(dim, range.low), "got {} where at least {} is needed", {dim, range.low});
    }
    if (range.high < Interval::kUnbounded) {
      require(1 - is_less(range.high, dim), "got {} where at most {} is allowed", {dim, range.high});
    }
    // Past the checks, the same symbol is known to be in range.
    dims.push_back(known ? dim : Dim::symbol(dim.as_atom()->id, dim.as_atom()->name, range));
  }
  return dims;
}

Value Builder::vector_of(const std::vector<Dim>& dims, DType dtype) {
  return map({static_cast<std::int64_t>(dims.size())}, [&](const Index& index) {
    Expr element = integer_constant(dtype, 0);
    for (std::size_t i = dims.size(); i-- > 0;) {
      const Expr here = cast(dtype, dims[i]);
      element = i + 1 == dims.size() ? here : select(equal(index[0], i), here, element);
    }
    return element;
  });
}

}  // namespace webkiln
