#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {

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
