#pragma once

#include <optional>

#include "codegen/statements/formula.h"
#include "transpiler/ir/expr.h"

namespace webkiln::code {

struct Activation {
  Builtin function;
  Expr argument;
  bool is_doubled = false;
};

/// The builtin that an expression spells out, if it does.
std::optional<Activation> as_activation(const Expr& expr);

}  // namespace webkiln::code
