#include "codegen/dialect.h"

#include "transpiler/support/error.h"

namespace webkiln {

std::string Dialect::make_vector(DType /*element*/, const std::vector<std::string>& /*numbers*/) const {
  bug("this dialect has no vectors");
}

std::string Dialect::lane_of(const std::string& vector, DType /*element*/, int lane) const {
  return text("{}[{}]", vector, lane);
}

std::string Dialect::fold_lanes(Op combine, const std::string& vector) const {
  std::string total = lane_of(vector, DType::Float32, 0);
  for (int lane = 1; lane < lanes(); ++lane)
    total = "(" + operation(combine, {}, DType::Float32, {total, lane_of(vector, DType::Float32, lane)}) + ")";
  return total;
}

std::optional<std::string> Dialect::load_vector(const std::string& /*operand*/, const ValueInfo& /*source*/,
                                                DType /*type*/, const std::string& /*offset*/,
                                                bool /*is_aligned*/) const {
  return std::nullopt;
}

std::string_view c_operator(Op op, DType from) {
  const bool logical = from == DType::Bool;
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub:
    case Op::Neg: return "-";
    case Op::Mul: return "*";
    case Op::Div: return is_float(from) ? "/" : "";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    case Op::Equal: return "==";
    case Op::And: return logical ? "&&" : "&";
    case Op::Or: return logical ? "||" : "|";
    case Op::Xor: return logical ? "!=" : "^";
    case Op::ShiftLeft: return "<<";
    case Op::ShiftRight: return ">>";
    case Op::Not: return logical ? "!" : "~";
    default: return "";
  }
}

std::string float_digits(double value, DType type) {
  const std::string digits = type == DType::Float64 ? text("{}", value) : text("{}", static_cast<float>(value));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace webkiln
