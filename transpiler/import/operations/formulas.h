#pragma once

#include "transpiler/ir/expr.h"

// Scalar formulas. They take floats, unless they say otherwise.

namespace webkiln {

/// log(1 + x), corrected for the rounding of the sum so that it stays accurate near zero.
Expr log_one_plus(const Expr& x);
Expr exp_minus_one(const Expr& x);
Expr reciprocal(const Expr& x);
Expr reciprocal_root(const Expr& x);
Expr tan(const Expr& x);
Expr asin(const Expr& x);
Expr acos(const Expr& x);
/// atan2.
Expr angle(const Expr& y, const Expr& x);
Expr cosh(const Expr& x);
Expr sinh(const Expr& x);
Expr asinh(const Expr& x);
Expr acosh(const Expr& x);
Expr atanh(const Expr& x);
Expr is_infinite(const Expr& x);

inline constexpr double kSeluAlpha = 1.6732631921768188;
inline constexpr double kSeluScale = 1.0507010221481323;

Expr elu(const Expr& x, double alpha);
Expr gelu(const Expr& x);
Expr gelu_by_tanh(const Expr& x);
Expr hard_swish(const Expr& x);
Expr leaky_relu(const Expr& x, double alpha);
Expr mish(const Expr& x);
Expr sigmoid(const Expr& x);
Expr softplus(const Expr& x);
Expr softsign(const Expr& x);

// These take integers too.
Expr floored_quotient(const Expr& x, const Expr& y);
Expr prelu(const Expr& x, const Expr& slope);
Expr relu(const Expr& x);
Expr relu6(const Expr& x);
Expr sign_of(const Expr& x);
Expr square(const Expr& x);

/// Converts to a type of the model, rounding to its precision even where it is computed in a wider one.
Expr cast_to_model_type(DType type, const Expr& x);

}  // namespace webkiln
