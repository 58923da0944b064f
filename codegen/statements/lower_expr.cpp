// The part of FunctionBuilder that gives each kind of Expr its statements.

#include <algorithm>
#include <utility>

#include "codegen/statements/activations.h"
#include "codegen/statements/function_builder.h"
#include "transpiler/ir/dim_atoms.h"
#include "transpiler/support/error.h"

namespace webkiln::code {
namespace {

bool is_multiple(const Expr& offset, int of) {
  if (offset.op() == Op::Index) return exact_div(offset->dim, of).has_value();
  const auto multiple = [of](const Expr& operand) { return is_multiple(operand, of); };
  if (offset.op() == Op::Mul) return std::ranges::any_of(offset->operands, multiple);
  return offset.op() == Op::Add && std::ranges::all_of(offset->operands, multiple);
}

}  // namespace

Formula FunctionBuilder::lower_here(const Expr& expr) {
  if (varies(expr)) {
    expect(makes_vectors(expr.type()), "a 64-bit value was lowered as a vector");
    if (const auto uniform = uniform_comparison(expr)) return let(vector(*uniform));
    const bool has_wide_operand =
        std::ranges::any_of(expr->operands, [](const Expr& x) { return !makes_vectors(x.type()); });
    if (has_wide_operand) return lower_by_lane(expr);
  }
  switch (expr.op()) {
    case Op::Index: return varies(expr) ? lower_by_lane(expr) : lower_index(expr->dim);
    case Op::Load: return lower_load(expr);
    case Op::Branch: return lower_branch(expr);
    case Op::Reduce: return lower_reduce(expr);
    case Op::Accumulator: bug("an accumulator was lowered before it was given a value");
    default: return lower_operation(expr);
  }
}

Formula FunctionBuilder::lower_by_lane(const Expr& expr) {
  std::vector<Formula> numbers;
  numbers.reserve(lanes_);
  for (int lane = 0; lane < lanes_; ++lane) numbers.push_back(lower(with_axis(expr, lane_axis(), lane)));
  return let(vector_of(std::move(numbers)));
}

Formula FunctionBuilder::lower_number(const Dim& dim) {
  // Small numbers are mostly structure, such as window offsets, and the ends of Int32 need a literal's care.
  const bool is_size = std::abs(dim.constant()) > 4 && std::abs(dim.constant()) < INT32_MAX;
  if (dim.is_constant() && (features_.bakes_numbers || !is_size))
    return literal(integer_constant(DType::Int32, dim.constant()));
  return parameter(dim);
}

Formula FunctionBuilder::lower_index(const Dim& dim) {
  if (const Atom* atom = dim.as_atom()) return lower_atom(*atom);
  // Grouping terms by their moving factors makes each group's coefficient one number.
  std::map<Dim, Dim> coefficients;
  Dim outer = dim.constant();
  const auto in_this_block = [&](const Dim& part) {
    return scopes_.back().is_closed ||
           std::ranges::any_of(scopes_.back().axes, [&](int axis) { return has_axis(part, axis); });
  };
  for (const Term& term : dim.terms()) {
    Term moving{1, {}};
    Term fixed{term.coefficient, {}};
    for (const AtomRef& atom : term.factors) (atom->has_axis ? moving : fixed).factors.push_back(atom);
    if (moving.factors.empty() || !in_this_block(dim_of(moving))) {
      outer = outer + dim_of(term);
    } else {
      coefficients[dim_of(moving)] = coefficients[dim_of(moving)] + dim_of(fixed);
    }
  }
  std::vector<Formula> summands;
  for (const auto& [moving, coefficient] : coefficients) {
    std::vector<Formula> factors;
    const std::span<const Term> product = moving.terms();
    for (const AtomRef& atom : product.front().factors) factors.push_back(lower(dim_of(atom)));
    if (coefficient != 1) factors.push_back(lower_number(coefficient));
    summands.push_back(factors.size() == 1 ? factors[0] : Formula{kInt, Builtin::IndexProduct, factors});
  }
  if (outer != 0) summands.push_back(lower(outer));
  return let({kInt, Builtin::IndexSum, std::move(summands)});
}

Formula FunctionBuilder::lower_atom(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::Axis:
      expect(indices_.contains(atom.id), "an axis was lowered before it was given a value");
      return indices_.at(atom.id);
    case Atom::Kind::Broadcast: return lower(select(equal(atom.left, 1), atom.right, atom.left));
    case Atom::Kind::FloorDiv: break;
    default:
      return let(operation(atom.kind == Atom::Kind::Min ? Op::Min : Op::Max, {lower(atom.left), lower(atom.right)}));
  }
  const Formula dividend = lower(atom.left);
  const Formula divisor = lower(atom.right);
  if (bounds(atom.left).low >= 0 && bounds(atom.right).low >= 0)
    return let({kInt, Builtin::IndexQuotient, {dividend, divisor}});
  const Expr a = local(dividend);
  const Expr b = local(divisor);
  return lower(a / b - cast(DType::Int32, ~equal(a % b, 0) & less(a ^ b, 0)));
}

Formula FunctionBuilder::lower_load(const Expr& load) {
  const Expr& offset = load.operand(0);
  if (load->source.id < 0) {
    const Formula& value = locals_[-2 - load->source.id];
    return !value.type.is_vector() || varies(load) ? value : let(lane_of(value, literal(offset)));
  }
  const Formula pointer = buffer(load->source, load.type());
  if (!varies(load)) return let(load_from(pointer, lower(offset), {load.type()}));
  if (const auto first = first_of_consecutive(offset)) {
    const bool is_aligned = is_multiple(*first, lanes_);
    const Formula start = lower(*first);
    if (features_.loads_vector(pointer.type.element, lanes_, is_aligned))
      return let(load_from(pointer, start, type_of(load), is_aligned));
  }
  return lower_by_lane(load);
}

Formula FunctionBuilder::lower_branch(const Expr& branch) {
  const auto condition = uniform_comparison(branch.operand(0));
  if (!condition) return lower_by_lane(branch);
  const Type type = type_of(branch);
  const Formula test = lower(*condition);
  const Expr& otherwise = branch.operand(2);
  const bool has_else = !constant_value(otherwise);
  Formula result = let_mutable(lower_as(has_else ? integer_constant(type.element, 0) : otherwise, type.lanes));
  const auto assign = [&](const Expr& side) { add({Assign{result, lower_as(side, type.lanes)}}); };
  when(test, [&] { assign(branch.operand(1)); }, has_else ? Body([&] { assign(otherwise); }) : nullptr);
  return result;
}

/// Folds into `total` the steps from `begin` to `end`. A vector that does not vary takes a step for each lane.
void FunctionBuilder::fold(const Expr& reduce, const Formula& total, const Expr& begin, const Expr& end) {
  const Atom& axis = *reduce->dim.as_atom();
  const int step = varies(reduce) ? 1 : total.type.lanes;
  const Formula first = lower(begin);
  loop(first, lower(end), floor_div(axis.left, step), [&](const Dim& counter) {
    const Dim position = step == 1 ? counter : counter * step + lane_;
    accumulate(reduce->combine, total, lower_as(with_axis(reduce.operand(0), axis.id, position), total.type.lanes));
  });
}

/// Folds into `total` the whole vectors after the first `done` steps, and returns how many steps that leaves done.
Dim FunctionBuilder::fold_by_lanes(const Expr& reduce, const Formula& total, const Dim& done) {
  const Dim vectors = floor_div(extent_of(reduce), lanes_);
  if (vectors * lanes_ == done) return done;
  const Formula partial = let_mutable(vector(identity_of(reduce->combine, reduce.type())));
  fold(reduce, partial, floor_div(done, lanes_), vectors);
  accumulate(reduce->combine, total, {total.type, FoldLanes{reduce->combine}, {partial}});
  return vectors * lanes_;
}

Formula FunctionBuilder::lower_reduce(const Expr& reduce) {
  if (varies(reduce.operand(1))) return lower_by_lane(reduce);
  const Dim& extent = extent_of(reduce);
  Formula total = let_mutable(lower_as(identity_of(reduce->combine, reduce.type()), type_of(reduce).lanes));
  Dim done = 0;
  if (sums_by_lanes(reduce)) {
    // Several registers of sums also hide each other's latency.
    const int wide = features_.wide_lanes;
    if (wide > 0 && bounds(extent).high >= 4 * wide && suits_wide_lanes(reduce.operand(0)))
      with_lanes(wide, [&] { done = fold_by_lanes(reduce, total, done); });
    with_lanes(features_.lanes, [&] { done = fold_by_lanes(reduce, total, done); });
  }
  if (done != extent) fold(reduce, total, done, reduce.operand(1));
  return total;
}

Formula FunctionBuilder::lower_operation(const Expr& expr) {
  const Type type = type_of(expr);
  if (const auto activation = features_.has_activations ? as_activation(expr) : std::nullopt) {
    const Formula value = let({type, activation->function, {lower(activation->argument)}});
    return activation->is_doubled ? let({type, Operation{Op::Add}, {value, value}}) : value;
  }
  // Operands first, from a list: recursion through a long formula would fill the small stack of a browser's worker.
  const auto is_pending_operation = [&](const Expr& x) {
    const auto is_wide = [](const Expr& operand) { return !makes_vectors(operand.type()); };
    return !x->operands.empty() && x.op() != Op::Load && x.op() != Op::Branch && x.op() != Op::Reduce &&
           std::ranges::none_of(scopes_, [&](const Scope& scope) { return scope.known.contains(x); }) &&
           !(features_.has_activations && as_activation(x)) &&
           !(varies(x) && (std::ranges::any_of(x->operands, is_wide) || uniform_comparison(x)));
  };
  for (std::vector<std::pair<Expr, std::size_t>> path{{expr, 0}}; !path.empty();) {
    const Expr user = path.back().first;
    if (const std::size_t next = path.back().second++; next == user->operands.size()) {
      path.pop_back();
      if (!path.empty()) lower(user);
    } else if (const Expr& operand = user.operand(next); is_pending_operation(operand)) {
      path.emplace_back(operand, 0);
    } else if (!constant_value(operand)) {
      lower(operand);
    }
  }
  std::vector<Formula> operands;
  if (!type.is_vector() || features_.has_vector_form(expr.op(), expr->operands.back().type())) {
    for (const Expr& operand : expr->operands) operands.push_back(lower_as(operand, type.lanes));
    return let({type, Operation{expr.op()}, std::move(operands)});
  }
  for (const Expr& operand : expr->operands) operands.push_back(lower(operand));
  std::vector<Formula> numbers;
  for (int lane = 0; lane < lanes_; ++lane) {
    std::vector<Formula> lane_operands = operands;
    for (Formula& operand : lane_operands) {
      if (operand.type.is_vector()) operand = lane_of(operand, literal(lane));
    }
    numbers.push_back(let({{type.element}, Operation{expr.op()}, std::move(lane_operands)}));
  }
  return let(vector_of(std::move(numbers)));
}

}  // namespace webkiln::code
