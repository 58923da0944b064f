#include "codegen/statements/function_builder.h"

#include <algorithm>
#include <utility>

#include "codegen/statements/verify.h"
#include "transpiler/support/error.h"

namespace webkiln::code {
namespace {

/// Above the axes of any graph, and below the canonical ones.
constexpr int kLaneAxis = 1 << 29;
constexpr int kWideLaneAxis = kLaneAxis - 1;

}  // namespace

FunctionBuilder::FunctionBuilder(const Features& features, KernelWriter& writer)
    : features_(features), writer_(writer), scopes_(1), lanes_(features.lanes), lane_(Dim::axis(kLaneAxis, lanes_)) {
  scopes_.front().is_closed = true;
}

Dim FunctionBuilder::new_axis(const Dim& extent) {
  const int id = kLaneAxis + ++axis_count_;
  scopes_.back().axes.insert(id);
  return Dim::axis(id, extent);
}

Variable FunctionBuilder::new_variable(std::string name, char prefix) {
  return {writer_.new_variable_id(), name.empty() ? text("{}{}", prefix, name_count_++) : std::move(name)};
}

Formula FunctionBuilder::define(Formula value, std::string name, bool is_mutable) {
  Variable variable = new_variable(std::move(name), 't');
  Formula defined = {value.type, variable};
  add({Let{std::move(variable), std::move(value), is_mutable}});
  return defined;
}

Formula FunctionBuilder::buffer(Value value, DType element) {
  Formula pointer = writer_.operand(value);
  if (features_.has_word_memory && pointer.type.element != DType::Float16) pointer.type.element = element;
  return pointer;
}

Formula FunctionBuilder::argument(std::string name, Type type) {
  return function_.arguments.emplace_back(Formula{type, new_variable(std::move(name), 'a')});
}

Dim FunctionBuilder::index(Formula value, const Dim& extent) {
  Dim axis = new_axis(extent);
  indices_.emplace(kLaneAxis + axis_count_, std::move(value));
  return axis;
}

Expr FunctionBuilder::local(Formula value) {
  // A Load of no value of the graph. Its second operand ties it to this block.
  const Type type = locals_.emplace_back(std::move(value)).type;
  return load(Value{-1 - static_cast<int>(locals_.size())}, type.element,
              {type.is_vector() ? lane_ : Dim(0), new_axis(2)});
}

Dim FunctionBuilder::opaque(const Expr& position, const Dim& extent) {
  return extent == 1 ? Dim(0) : index(scalar(position), extent);
}

Formula FunctionBuilder::scalar(const Expr& expr) {
  expect(!varies(expr), "a vector was lowered as a number");
  return lower(expr);
}

Formula FunctionBuilder::vector(const Expr& expr) { return lower_as(expr, lanes_); }

void FunctionBuilder::with_lanes(int lanes, const Body& body) {
  const int lanes_before = std::exchange(lanes_, lanes);
  const Dim lane_before = std::exchange(lane_, Dim::axis(lanes == features_.lanes ? kLaneAxis : kWideLaneAxis, lanes));
  body();
  lanes_ = lanes_before;
  lane_ = lane_before;
}

void FunctionBuilder::accumulate(Op combine, const Formula& total, Formula term) {
  add({Assign{total, combined(combine, total, std::move(term))}});
}

void FunctionBuilder::store(Formula pointer, Formula offset, Formula value) {
  add({Store{std::move(pointer), std::move(offset), std::move(value)}});
}

void FunctionBuilder::return_value(Formula value) {
  function_.result = value.type;
  add({Return{std::move(value)}});
}

Block FunctionBuilder::nested(bool is_closed, const Body& body) {
  scopes_.emplace_back().is_closed = is_closed;
  body();
  Block block = std::move(scopes_.back().block);
  scopes_.pop_back();
  return block;
}

void FunctionBuilder::add_loop(Loop loop, bool is_closed, const Dim& extent, const LoopBody& body) {
  loop.body = nested(is_closed, [&] { body(index({kInt, loop.counter}, extent)); });
  add({std::move(loop)});
}

void FunctionBuilder::loop(Formula begin, Formula end, const Dim& extent, const LoopBody& body) {
  // Not 'i', which would come to spell the type i32.
  add_loop({new_variable("", 'n'), std::move(begin), std::move(end)}, false, extent, body);
}

void FunctionBuilder::closed_loop(std::string counter, Formula begin, Formula end, int step, const Dim& extent,
                                  const LoopBody& body) {
  add_loop({new_variable(std::move(counter), 'n'), std::move(begin), std::move(end), step}, true, extent, body);
}

void FunctionBuilder::when(Formula condition, const Body& then, const Body& otherwise) {
  add({If{std::move(condition), nested(true, then), otherwise ? nested(true, otherwise) : Block()}});
}

Function FunctionBuilder::finish(std::string name) {
  function_.name = std::move(name);
  function_.body = std::move(scopes_.front().block);
  verify(function_);
  return std::move(function_);
}

const std::set<int>& FunctionBuilder::axes_in(const Expr& expr) {
  if (!axes_.contains(expr)) axes_.merge(free_axes_by_node(expr));
  return axes_.at(expr);
}

Formula FunctionBuilder::lower_as(const Expr& expr, int lanes) {
  return lanes == 1 || varies(expr) ? lower(expr) : splat(lower(expr), lanes);
}

Formula FunctionBuilder::lower(const Expr& expr) {
  if (expr.op() == Op::Constant) return literal(expr);
  if (expr.op() == Op::Index && !has_axis(expr->dim)) return lower_number(expr->dim);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->known.find(expr); found != scope->known.end()) return found->second;
  }
  const std::set<int> axes = axes_in(expr);
  const auto needs = [&](const Scope& scope) {
    return scope.is_closed || std::ranges::any_of(scope.axes, [&](int axis) { return axes.contains(axis); });
  };
  // An open block joins its parent only when it ends, so what is added to the parent now comes first.
  std::vector<Scope> set_aside;
  while (!needs(scopes_.back())) {
    set_aside.push_back(std::move(scopes_.back()));
    scopes_.pop_back();
  }
  Formula result = lower_here(expr);
  scopes_.back().known.emplace(expr, result);
  std::move(set_aside.rbegin(), set_aside.rend(), std::back_inserter(scopes_));
  return result;
}

Function build_function(const Features& features, KernelWriter& writer, std::string name, const BuildFunction& build) {
  FunctionBuilder builder(features, writer);
  build(builder);
  return builder.finish(std::move(name));
}

}  // namespace webkiln::code
