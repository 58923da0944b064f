#pragma once

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"

// Lowerings that read no attributes, and so can stand in the table of any format.

namespace webkiln {

/// Applies a scalar formula to every element of input 0.
template <Expr (*Formula)(const Expr&), Elements Takes = Elements::Any>
Results each_element(Builder& b, const Call& call) {
  return elementwise(b, typed_input(b, call, 0, Takes), Formula);
}

template <Expr (*Formula)(const Expr&)>
Results float_function(Builder& b, const Call& call) {
  return each_element<Formula, Elements::Floats>(b, call);
}

template <Op Operation, Elements Takes = Elements::Any>
Results lower_unary(Builder& b, const Call& call) {
  return elementwise(b, typed_input(b, call, 0, Takes), [](const Expr& x) { return unary(Operation, x); });
}

/// Floor, Ceil or Round, which leave integers as they are.
template <Op Rounding>
Results lower_rounding(Builder& b, const Call& call) {
  return is_float(b.type(call.input(0))) ? lower_unary<Rounding>(b, call) : call.input(0);
}

/// The numbers from input 0 up to input 1, in steps of input 2.
Results lower_range(Builder& b, const Call& call);

}  // namespace webkiln
