#pragma once

#include <string_view>

#include "transpiler/ir/expr.h"

namespace webkiln {

/// What the compiler knows of an opcode besides its meaning. A new opcode needs a row in op_traits.cpp.
struct OpTraits {
  /// As the IR is printed. It is also the name of the function that computes it, in languages that have one.
  std::string_view name;
  /// Roughly the machine operations that it takes, for the cost model.
  int cost = 1;
  /// It commutes, and the simplifier puts a constant operand second.
  bool moves_constant_right = false;
  /// It gives a Bool from two operands of any one type.
  bool compares = false;
  /// It takes one operand, which must be a float.
  bool is_float_function = false;
  /// Too much work to repeat wherever its result is read, as views and the decoding of weights are repeated.
  bool is_costly = false;
  /// Backends may write it as a formula with many temporaries, which leaves few vector registers for anything else.
  bool is_long_formula = false;
  /// Operands of an everyday size can make it infinite or NaN.
  bool may_not_be_finite = false;
};

OpTraits traits_of(Op op);

}  // namespace webkiln
