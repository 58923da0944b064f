#include <numbers>

#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/formulas.h"

namespace webkiln {
namespace {

using std::numbers::ln2;

/// Beyond this, x * x + 1 is x * x in any float type, and may overflow.
constexpr double kHuge = 1e9;

Expr reciprocal(const Expr& x) { return 1.0 / x; }

/// Near zero the difference would cancel, so it goes through tanh(x / 2) = (e^x - 1) / (e^x + 1).
Expr exp_minus_one(const Expr& x) {
  // A GPU's exponential need not pass NaN on.
  return select(less(abs(x), 1.0), tanh(0.5 * x) * (exp(x) + 1.0), select(is_nan(x), x, exp(x) - 1.0));
}

Expr asinh(const Expr& x) {
  const Expr size = abs(x);
  const Expr moderate = log_one_plus(size + size * size / (1.0 + sqrt(1.0 + size * size)));
  const Expr magnitude = select(less(size, kHuge), moderate, log(size) + ln2);
  return select(less(x, 0.0), -magnitude, magnitude);
}

Expr acosh(const Expr& x) {
  return select(less(x, kHuge), log_one_plus(x - 1.0 + sqrt(x - 1.0) * sqrt(x + 1.0)), log(x) + ln2);
}

Expr atanh(const Expr& x) { return 0.5 * (log_one_plus(x) - log_one_plus(-x)); }

}  // namespace

Operators transcendental_operators() {
  return {
      {"Acos", float_function<acos>},
      {"Acosh", float_function<acosh>},
      {"Asin", float_function<asin>},
      {"Asinh", float_function<asinh>},
      {"Atan", float_function<atan>},
      {"Atanh", float_function<atanh>},
      {"Cos", float_function<cos>},
      {"Cosh", float_function<cosh>},
      {"Erf", float_function<erf>},
      {"Exp", float_function<exp>},
      {"Expm1", float_function<exp_minus_one>},
      {"Log", float_function<log>},
      {"Log1p", float_function<log_one_plus>},
      {"Reciprocal", float_function<reciprocal>},
      {"Sin", float_function<sin>},
      {"Sinh", float_function<sinh>},
      {"Sqrt", float_function<sqrt>},
      {"Tan", float_function<tan>},
      {"Tanh", float_function<tanh>},
  };
}

}  // namespace webkiln
