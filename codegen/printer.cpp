#include "codegen/printer.h"

#include <algorithm>
#include <utility>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/op_traits.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// Above the axes of any graph, and below the canonical ones.
constexpr int kLaneAxis = 1 << 29;
constexpr int kWideLaneAxis = kLaneAxis - 1;

bool makes_vectors(DType type) { return type == DType::Bool || bit_width(type) == 32; }

/// Splits an offset into the sum of a Dim and a part that comes from data.
std::pair<Dim, Expr> split_offset(const Expr& offset) {
  if (offset.op() == Op::Index) return {offset->dim, 0};
  if (offset.op() != Op::Add) return {0, offset};
  const auto [left_dim, left_data] = split_offset(offset.operand(0));
  const auto [right_dim, right_data] = split_offset(offset.operand(1));
  return {left_dim + right_dim, left_data + right_data};
}

bool is_multiple(const Expr& offset, int of) {
  if (offset.op() == Op::Index) return exact_div(offset->dim, of).has_value();
  const auto multiple = [of](const Expr& operand) { return is_multiple(operand, of); };
  if (offset.op() == Op::Mul) return std::ranges::any_of(offset->operands, multiple);
  return offset.op() == Op::Add && std::ranges::all_of(offset->operands, multiple);
}

/// The x of a Float32 1 / (exp(-x) + 1).
std::optional<Expr> argument_of_sigmoid(const Expr& expr) {
  if (expr.op() != Op::Div || expr.type() != DType::Float32 || constant_value(expr.operand(0)) != 1)
    return std::nullopt;
  const Expr& sum = expr.operand(1);
  if (sum.op() != Op::Add || sum.operand(0).op() != Op::Exp || constant_value(sum.operand(1)) != 1) return std::nullopt;
  const Expr& power = sum.operand(0).operand(0);
  return power.op() == Op::Neg ? power.operand(0) : -power;
}

}  // namespace

Printer::Printer(const Dialect& dialect, KernelWriter& writer)
    : narrow_(dialect), dialect_(&dialect), writer_(writer), scopes_(1), lane_(Dim::axis(kLaneAxis, dialect.lanes())) {
  scopes_.front().is_barrier = true;
}

Dim Printer::new_axis(const Dim& extent) {
  const int id = kLaneAxis + ++axis_count_;
  scopes_.back().axes.insert(id);
  return Dim::axis(id, extent);
}

Dim Printer::variable(const std::string& name, const Dim& extent) {
  const Dim axis = new_axis(extent);
  variables_[kLaneAxis + axis_count_] = name;
  return axis;
}

Expr Printer::local(const std::string& name, ValueType type) {
  // A Load of no value of the graph. Its second operand ties it to this block.
  locals_.emplace_back(name, type);
  return load(Value{-1 - static_cast<int>(locals_.size())}, type.element,
              {type.is_vector ? lane_ : Dim(0), new_axis(2)});
}

Dim Printer::opaque(const Expr& position, const Dim& extent) {
  return extent == 1 ? Dim(0) : variable(scalar(position), extent);
}

std::string Printer::scalar(const Expr& expr) {
  expect(!varies(expr), "a vector was printed as a number");
  return print(expr);
}

std::string Printer::vector(const Expr& expr) { return print_as(expr, {expr.type(), true}); }

void Printer::speak(const Dialect& dialect, const std::function<void()>& body) {
  const Dialect* const before = std::exchange(dialect_, &dialect);
  const Dim lane = std::exchange(lane_, Dim::axis(&dialect == &narrow_ ? kLaneAxis : kWideLaneAxis, dialect.lanes()));
  body();
  dialect_ = before;
  lane_ = lane;
}

bool Printer::suits_wide_lanes(const Expr& expr) const {
  // Long formulas for several registers at once would spill.
  return narrow_.has_wide_registers() || !any_of(expr, [](const Expr& x) { return traits_of(x.op()).is_long_formula; });
}

bool Printer::stays_in_vectors(const Expr& expr) {
  ExprMap<bool> known;
  walk(expr, [&](const Expr& part) {
    const auto operands_stay = [&] {
      return std::ranges::all_of(part->operands, [&](const Expr& x) { return known.at(x) && makes_vectors(x.type()); });
    };
    const auto stays = [&] {
      if (!varies(part) || uniform_comparison(part)) return true;
      switch (part.op()) {
        case Op::Index: return false;
        case Op::Load: return part->source.id < 0 || first_of_consecutive(part.operand(0)).has_value();
        case Op::Branch: return uniform_comparison(part.operand(0)) && operands_stay();
        case Op::Reduce: return operands_stay();
        default: return dialect_->has_vector_form(part.op(), part->operands.back().type()) && operands_stay();
      }
    };
    known.emplace(part, stays());
  });
  return known.at(expr);
}

void Printer::line(const std::string& statement) { scopes_.back().code += statement + "\n"; }

void Printer::nest(const std::string& header, bool is_barrier, const std::function<void()>& body) {
  scopes_.emplace_back().is_barrier = is_barrier;
  body();
  const std::string code = std::move(scopes_.back().code);
  scopes_.pop_back();
  line(header.empty() ? "{" : header + " {");
  if (!code.empty()) line("  " + replace_all(code.substr(0, code.size() - 1), "\n", "\n  "));
  line("}");
}

void Printer::loop(const std::string& begin, const std::string& end, const Dim& extent,
                   const std::function<void(const Dim&)>& body) {
  // Not 'i', which would come to spell the type i32.
  const std::string counter = new_name('n');
  nest(dialect_->loop(counter, begin, end), false, [&] { body(variable(counter, extent)); });
}

void Printer::block(const std::string& header, const std::function<void()>& body) { nest(header, true, body); }

std::string Printer::take() { return std::exchange(scopes_.back().code, ""); }

const std::set<int>& Printer::axes_in(const Expr& expr) {
  if (!axes_.contains(expr)) axes_.merge(free_axes_by_node(expr));
  return axes_.at(expr);
}

bool Printer::varies(const Expr& expr) { return axes_in(expr).contains(lane_axis()); }
ValueType Printer::type_of(const Expr& expr) { return {expr.type(), varies(expr)}; }
std::string Printer::new_name(char prefix) { return text("{}{}", prefix, name_count_++); }

std::string Printer::define(ValueType type, const std::string& value, bool is_mutable) {
  const std::string name = new_name('t');
  line(dialect_->declare(name, type, value, is_mutable));
  return name;
}

std::string Printer::print_as(const Expr& expr, ValueType type) {
  if (!type.is_vector || varies(expr)) return print(expr);
  return dialect_->make_vector(expr.type(), {print(expr)});
}

std::string Printer::print(const Expr& expr) {
  if (expr.op() == Op::Constant) return dialect_->literal(expr);
  if (expr.op() == Op::Index && !has_axis(expr->dim)) return print_number(expr->dim);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(expr); found != scope->names.end()) return found->second;
  }
  const std::set<int> axes = axes_in(expr);
  const auto needs = [&](const Scope& scope) {
    return scope.is_barrier || std::ranges::any_of(scope.axes, [&](int axis) { return axes.contains(axis); });
  };
  // An open block's text joins its parent's only when it closes, so what is added to the parent now comes first.
  std::vector<Scope> set_aside;
  while (!needs(scopes_.back())) {
    set_aside.push_back(std::move(scopes_.back()));
    scopes_.pop_back();
  }
  const std::string name = print_here(expr);
  scopes_.back().names.emplace(expr, name);
  std::move(set_aside.rbegin(), set_aside.rend(), std::back_inserter(scopes_));
  return name;
}

std::string Printer::print_here(const Expr& expr) {
  if (varies(expr)) {
    expect(makes_vectors(expr.type()), "a 64-bit value was printed as a vector");
    if (const auto uniform = uniform_comparison(expr)) return define(type_of(expr), vector(*uniform));
    const bool has_wide_operand =
        std::ranges::any_of(expr->operands, [](const Expr& x) { return !makes_vectors(x.type()); });
    if (has_wide_operand) return print_by_lane(expr);
  }
  switch (expr.op()) {
    case Op::Index: return varies(expr) ? print_by_lane(expr) : print_index(expr->dim);
    case Op::Load: return print_load(expr);
    case Op::Branch: return print_branch(expr);
    case Op::Reduce: return print_reduce(expr);
    case Op::Accumulator: bug("an accumulator was printed before it was given a name");
    default: return print_operation(expr);
  }
}

std::string Printer::print_by_lane(const Expr& expr) {
  std::vector<std::string> numbers;
  numbers.reserve(dialect_->lanes());
  for (int lane = 0; lane < dialect_->lanes(); ++lane) numbers.push_back(print(with_axis(expr, lane_axis(), lane)));
  return define(type_of(expr), dialect_->make_vector(expr.type(), numbers));
}

/// Restates a condition on indices without the lane, if all lanes agree on it: 4q + lane < 64 is q < 16.
std::optional<Expr> Printer::uniform_comparison(const Expr& comparison) {
  if (!varies(comparison)) return comparison;
  const Op op = comparison.op();
  if (op == Op::And && comparison.type() == DType::Bool) {
    const auto left = uniform_comparison(comparison.operand(0));
    const auto right = uniform_comparison(comparison.operand(1));
    return left && right ? std::optional(*left & *right) : std::nullopt;
  }
  if ((op != Op::Less && op != Op::LessEqual) || comparison.operand(0).op() != Op::Index ||
      comparison.operand(1).op() != Op::Index) {
    return std::nullopt;
  }
  const Dim slack = comparison.operand(1)->dim - comparison.operand(0)->dim - (op == Op::Less ? 1 : 0);
  const Dim whole_vectors = floor_div(slack, dialect_->lanes());
  return has_axis(whole_vectors, lane_axis()) ? std::nullopt : std::optional(less_equal(0, whole_vectors));
}

std::string Printer::print_number(const Dim& dim) {
  // Small numbers are mostly structure, such as window offsets, and the ends of Int32 need a literal's care.
  const bool is_size = std::abs(dim.constant()) > 4 && std::abs(dim.constant()) < INT32_MAX;
  if (dim.is_constant() && (dialect_->bakes_numbers() || !is_size))
    return dialect_->literal(integer_constant(DType::Int32, dim.constant()));
  return writer_.parameter(dim);
}

std::string Printer::print_index(const Dim& dim) {
  if (const Atom* atom = dim.as_atom()) return print_atom(*atom);
  // Grouping terms by their moving factors makes each group's coefficient one number.
  std::map<Dim, Dim> coefficients;
  Dim outer = dim.constant();
  const auto in_this_block = [&](const Dim& part) {
    return scopes_.back().is_barrier ||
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
  std::vector<std::string> summands;
  for (const auto& [moving, coefficient] : coefficients) {
    std::vector<std::string> factors;
    const std::span<const Term> product = moving.terms();
    for (const AtomRef& atom : product.front().factors) factors.push_back(print(dim_of(atom)));
    if (coefficient != 1) factors.push_back(print_number(coefficient));
    summands.push_back(join(factors, " * "));
  }
  if (outer != 0) summands.push_back(print(outer));
  return define({DType::Int32}, dialect_->index_sum(join(summands, " + ")));
}

std::string Printer::print_atom(const Atom& atom) {
  constexpr ValueType kInt = {DType::Int32};
  switch (atom.kind) {
    case Atom::Kind::Axis:
      expect(variables_.contains(atom.id), "an axis was printed before it was given a variable");
      return variables_.at(atom.id);
    case Atom::Kind::Broadcast: return print(select(equal(atom.left, 1), atom.right, atom.left));
    case Atom::Kind::FloorDiv: break;
    default: {
      const std::vector<std::string> operands = {print(atom.left), print(atom.right)};
      return define(
          kInt, dialect_->operation(atom.kind == Atom::Kind::Min ? Op::Min : Op::Max, kInt, DType::Int32, operands));
    }
  }
  const std::string dividend = print(atom.left);
  const std::string divisor = print(atom.right);
  if (bounds(atom.left).low >= 0 && bounds(atom.right).low >= 0)
    return define(kInt, dialect_->index_quotient(dividend, divisor));
  const Expr a = local(dividend, kInt);
  const Expr b = local(divisor, kInt);
  return print(a / b - cast(DType::Int32, ~equal(a % b, 0) & less(a ^ b, 0)));
}

/// The first lane's offset, if the lanes' offsets are consecutive.
std::optional<Expr> Printer::first_of_consecutive(const Expr& offset) {
  const auto [known, from_data] = split_offset(offset);
  if (varies(from_data) || stride_along(known, lane_axis()) != Dim(1)) return std::nullopt;
  return from_data + (known - lane_);
}

std::string Printer::print_load(const Expr& load) {
  const Expr& offset = load.operand(0);
  if (load->source.id < 0) {
    const auto [name, type] = locals_[-2 - load->source.id];
    if (!type.is_vector || varies(load)) return name;
    return define({type.element}, dialect_->lane_of(name, type.element, static_cast<int>(offset->dim.constant())));
  }
  const ValueInfo& source = writer_.graph()[load->source];
  const std::string operand = writer_.operand(load->source);
  if (!varies(load)) return define(type_of(load), dialect_->load(operand, source, load.type(), print(offset)));
  if (const auto first = first_of_consecutive(offset)) {
    const bool is_aligned = is_multiple(*first, dialect_->lanes());
    if (const auto whole = dialect_->load_vector(operand, source, load.type(), print(*first), is_aligned))
      return define(type_of(load), *whole);
  }
  return print_by_lane(load);
}

std::string Printer::print_branch(const Expr& branch) {
  const auto condition = uniform_comparison(branch.operand(0));
  if (!condition) return print_by_lane(branch);
  const ValueType type = type_of(branch);
  const std::string test = print(*condition);
  const Expr& otherwise = branch.operand(2);
  const bool has_else = !constant_value(otherwise);
  const std::string name = define(type, print_as(has_else ? integer_constant(type.element, 0) : otherwise, type), true);
  const auto assign = [&](const Expr& side) { line(text("{} = {};", name, print_as(side, type))); };
  block(text("if ({})", test), [&] { assign(branch.operand(1)); });
  if (has_else) block("else", [&] { assign(otherwise); });
  return name;
}

bool Printer::sums_by_lanes(const Expr& reduce) {
  const Atom& axis = *reduce->dim.as_atom();
  if (!narrow_.vectorizes_reductions() || varies(reduce) || reduce.type() != DType::Float32 ||
      !same(reduce.operand(1), axis.left) || bounds(axis.left).high < 2 * narrow_.lanes()) {
    return false;
  }
  return !any_of(reduce.operand(0), [&](const Expr& expr) {
    if (!axes_in(expr).contains(axis.id)) return false;
    if (expr.op() != Op::Load) return expr.op() == Op::Reduce || expr.op() == Op::Branch;
    const auto [known, from_data] = split_offset(expr.operand(0));
    return axes_in(from_data).contains(axis.id) || stride_along(known, axis.id) != Dim(1);
  });
}

void Printer::accumulate(Op combine, const std::string& total, ValueType type, const std::string& term) {
  if (type.element == DType::Bool) combine = combine == Op::Add || combine == Op::Max ? Op::Or : Op::And;
  line(text("{} = {};", total, dialect_->operation(combine, type, type.element, {total, term})));
}

/// Folds into `total` the steps from `begin` to `end`. A vector that does not vary takes a step for each lane.
void Printer::fold(const Expr& reduce, const std::string& total, ValueType type, const Expr& begin, const Expr& end) {
  const Atom& axis = *reduce->dim.as_atom();
  const int step = type.is_vector && !varies(reduce) ? dialect_->lanes() : 1;
  const std::string first = print(begin);
  loop(first, print(end), floor_div(axis.left, step), [&](const Dim& counter) {
    const Dim position = step == 1 ? counter : counter * step + lane_;
    accumulate(reduce->combine, total, type, print_as(with_axis(reduce.operand(0), axis.id, position), type));
  });
}

/// Folds into `total` the whole vectors after the first `done` steps, and returns how many steps that leaves done.
Dim Printer::fold_by_lanes(const Expr& reduce, const std::string& total, const Dim& done) {
  const int lanes = dialect_->lanes();
  const ValueType type = {reduce.type(), true};
  const Dim vectors = floor_div(extent_of(reduce), lanes);
  if (vectors * lanes == done) return done;
  const std::string partial = define(type, print_as(identity_of(reduce->combine, type.element), type), true);
  fold(reduce, partial, type, floor_div(done, lanes), vectors);
  accumulate(reduce->combine, total, {type.element}, dialect_->fold_lanes(reduce->combine, partial));
  return vectors * lanes;
}

std::string Printer::print_reduce(const Expr& reduce) {
  if (varies(reduce.operand(1))) return print_by_lane(reduce);
  const Dim& extent = extent_of(reduce);
  const ValueType type = type_of(reduce);
  const std::string total = define(type, print_as(identity_of(reduce->combine, type.element), type), true);
  Dim done = 0;
  if (sums_by_lanes(reduce)) {
    // Several registers of sums also hide each other's latency.
    const Dialect* const wide = narrow_.widened();
    if (wide != nullptr && bounds(extent).high >= 4 * wide->lanes() && suits_wide_lanes(reduce.operand(0)))
      speak(*wide, [&] { done = fold_by_lanes(reduce, total, done); });
    speak(narrow_, [&] { done = fold_by_lanes(reduce, total, done); });
  }
  if (done != extent) fold(reduce, total, type, done, reduce.operand(1));
  return total;
}

std::string Printer::print_operation(const Expr& expr) {
  const ValueType type = type_of(expr);
  if (const auto x = dialect_->has_sigmoid() ? argument_of_sigmoid(expr) : std::nullopt)
    return define(type, text("sigmoid({})", print(*x)));
  const DType from = expr->operands.back().type();
  std::vector<std::string> operands;
  if (!type.is_vector || dialect_->has_vector_form(expr.op(), from)) {
    for (const Expr& operand : expr->operands) operands.push_back(print_as(operand, {operand.type(), type.is_vector}));
    return define(type, dialect_->operation(expr.op(), type, from, operands));
  }
  for (const Expr& operand : expr->operands) operands.push_back(print(operand));
  std::vector<std::string> numbers;
  for (int lane = 0; lane < dialect_->lanes(); ++lane) {
    std::vector<std::string> lane_operands = operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (varies(expr.operand(i))) lane_operands[i] = dialect_->lane_of(operands[i], expr.operand(i).type(), lane);
    }
    numbers.push_back(define({type.element}, dialect_->operation(expr.op(), {type.element}, from, lane_operands)));
  }
  return define(type, dialect_->make_vector(type.element, numbers));
}

}  // namespace webkiln
