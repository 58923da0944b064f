#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/strings.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Tensor constant_data(const Call& call) {
  if (call.has("sparse_value")) return call.tensor("sparse_value");
  if (call.has("value_float")) return Tensor::of_floats(DType::Float32, {}, {call.real("value_float")});
  if (call.has("value_int")) return Tensor::of_integers(DType::Int64, {}, {call.integer("value_int")});
  if (call.has("value_floats")) {
    const std::vector<double> values = call.reals("value_floats");
    return Tensor::of_floats(DType::Float32, {std::ssize(values)}, values);
  }
  if (call.has("value_ints")) {
    const Integers values = call.integers("value_ints");
    return Tensor::of_integers(DType::Int64, {std::ssize(values)}, values);
  }
  return call.tensor("value");
}

Results lower_constant(Builder& b, const Call& call) {
  for (const char* name : {"value", "value_string", "value_strings"}) {
    const Attribute* value = call.find(name);
    if (const auto* one = std::get_if<std::string>(value)) return string_constant(b, {*one}, {});
    if (const auto* list = std::get_if<std::vector<std::string>>(value))
      return string_constant(b, *list, {std::ssize(*list)});
  }
  const Tensor data = constant_data(call);
  return Operand(b.constant(data), data.dtype());
}

Results lower_constant_of_shape(Builder& b, const Call& call) {
  const Tensor fill = call.has("value") ? call.tensor("value") : Tensor(DType::Float32, {1});
  if (fill.size() != 1) refuse("the attribute \"value\" must hold one element, but holds {}", fill.size());
  const DType type = compute_type(fill.dtype());
  const Expr element =
      is_float(type) ? float_constant(type, fill.float_at(0)) : integer_constant(type, fill.integer_at(0));
  return Operand(filled(b, required_list(b, call, "shape", 0, {.low = 0}), element), fill.dtype());
}

Results lower_eye_like(Builder& b, const Call& call) {
  const DType type = type_attribute(call, "dtype", call.input_type(0));
  const Dim diagonal = call.integer("k", 0);
  const Value eye = b.map(b.shape(ranked_input(b, call, 0, 2)), [&](const Index& index) {
    return cast(compute_type(type), equal(index[1] - index[0], diagonal));
  });
  return Operand(eye, type);
}

Results lower_one_hot(Builder& b, const Call& call) {
  const Value indices = call.input(0);
  const Value values = reshape(b, call.input(2), {2});
  const int axis = axis_of(call, b.rank(indices) + 1, -1);
  const Dim depth = integer_input(b, call, 1, {.low = 1});
  const Value hot = b.map(inserted(b.shape(indices), axis, depth), [&](const Index& index) {
    const Expr wanted = cast(DType::Int64, b.load(indices, removed(index, axis)));
    const Expr is_hot = equal(wanted, index[axis]) | equal(wanted, index[axis] - depth);
    return select(is_hot, b.load(values, Index{1}), b.load(values, Index{0}));
  });
  return Operand(hot, call.input_type(2));
}

}  // namespace

Operators generator_operators() {
  return {
      {"Constant", lower_constant}, {"ConstantOfShape", lower_constant_of_shape},
      {"EyeLike", lower_eye_like},  {"OneHot", lower_one_hot},
      {"Range", lower_range},
  };
}

}  // namespace webkiln
