#include "codegen/statements/formula.h"

#include "transpiler/ir/op_traits.h"

namespace webkiln::code {

Formula literal(const Expr& constant) { return {{constant.type()}, Literal{constant}}; }

Formula truth(bool holds) { return literal(integer_constant(DType::Bool, holds ? 1 : 0)); }

Formula operation(Op op, std::vector<Formula> operands) {
  Type type = operands.back().type;
  if (traits_of(op).compares || op == Op::IsNaN) type.element = DType::Bool;
  return {type, Operation{op}, std::move(operands)};
}

Formula conversion(Op op, DType to, Formula from) {
  const Type type = {to, from.type.lanes};
  return {type, Operation{op}, {std::move(from)}};
}

Formula combined(Op combine, Formula a, Formula b) {
  if (a.type.element == DType::Bool) combine = combine == Op::Add || combine == Op::Max ? Op::Or : Op::And;
  return operation(combine, {std::move(a), std::move(b)});
}

Formula not_equal(Formula a, Formula b) {
  return operation(Op::Not, {operation(Op::Equal, {std::move(a), std::move(b)})});
}

Formula splat(Formula number, int lanes) {
  const Type type = {number.type.element, lanes};
  return {type, Builtin::Splat, {std::move(number)}};
}

Formula vector_of(std::vector<Formula> numbers) {
  const Type type = {numbers.front().type.element, static_cast<int>(numbers.size())};
  return {type, Builtin::Vector, std::move(numbers)};
}

Formula lane_of(Formula vector, Formula lane) {
  const Type type = {vector.type.element};
  return {type, Builtin::Lane, {std::move(vector), std::move(lane)}};
}

Formula load_from(Formula pointer, Formula offset, Type type, bool is_aligned) {
  return {type, Load{is_aligned}, {std::move(pointer), std::move(offset)}};
}

Formula offset_by(Formula pointer, Formula offset) {
  const Type type = pointer.type;
  return {type, Builtin::Offset, {std::move(pointer), std::move(offset)}};
}

Formula address_of(Formula record) {
  const Type type = record_pointer(record.type.record);
  return {type, Builtin::AddressOf, {std::move(record)}};
}

Formula null(Type type) { return {type, Builtin::Null}; }

Formula record(std::string_view name, const Fields& fields) {
  Record names;
  std::vector<Formula> values;
  for (const auto& [field, value] : fields) {
    names.fields.push_back(field);
    values.push_back(value);
  }
  return {record_type(name), std::move(names), std::move(values)};
}

Formula call(std::string function, Type result, std::vector<Formula> arguments) {
  return {result, Call{std::move(function)}, std::move(arguments)};
}

std::int64_t integer_of(const Literal& literal) {
  return literal.constant.op() == Op::Index ? literal.constant->dim.constant() : literal.constant->integer;
}

}  // namespace webkiln::code
