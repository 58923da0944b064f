#include "transpiler/builder/elementwise.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Operand cast_input(Builder& b, const Call& call, DType type) {
  const Value source = call.input(0);
  if (type == call.input_type(0) || type == b.type(source)) return {source, type};
  if (const auto cheaper = call.operand(0).as_float; cheaper && type == DType::Float32) return {*cheaper, type};
  return {elementwise(b, source, [&](const Expr& x) { return cast_to_model_type(type, x); }), type};
}

Results lower_cast(Builder& b, const Call& call) { return cast_input(b, call, type_attribute(call, "to")); }

Results lower_cast_like(Builder& b, const Call& call) { return cast_input(b, call, call.input_type(1)); }

Results lower_bit_cast(Builder& b, const Call& call) {
  const DType from = call.input_type(0);
  const DType to = type_attribute(call, "to");
  if (bit_width(from) != bit_width(to)) refuse("{} and {} differ in width", name_of(from), name_of(to));
  if (from != compute_type(from) || to != compute_type(to)) {
    refuse("the bits of {} cannot be read as {}: 16-bit floats and 4-bit integers are computed in wider types",
           name_of(from), name_of(to));
  }
  const bool has_bool = from == DType::Bool || to == DType::Bool;
  return elementwise(b, call.input(0), [&](const Expr& x) { return has_bool ? cast(to, x) : bit_cast(to, x); });
}

Results lower_identity(Builder& /*b*/, const Call& call) { return call.operand(0); }

}  // namespace

Operators cast_operators() {
  return {
      {"BitCast", lower_bit_cast},
      {"Cast", lower_cast},
      {"CastLike", lower_cast_like},
      {"Identity", lower_identity},
  };
}

}  // namespace webkiln
