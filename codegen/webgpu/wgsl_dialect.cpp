#include "codegen/webgpu/wgsl_dialect.h"

#include "codegen/gpu/shader_form.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

std::string wgsl_type(ValueType type) {
  if (type.element == DType::Bool) return type.is_vector ? "vec4<bool>" : "bool";
  const char letter = is_float(type.element) ? 'f' : (is_unsigned(type.element) ? 'u' : 'i');
  return type.is_vector ? text("vec4{}", letter) : text("{}32", letter);
}

DType word_type(const ValueInfo& value) {
  if (value.dtype == DType::Float16) return DType::Float32;
  if (is_read_by_word(value) || value.dtype == DType::Bool) return DType::UInt32;
  return legal_type(value.dtype, IntegerWidth::Only32);
}

std::string wgsl_helpers(std::string_view code) {
  std::string used;
  for (std::string_view rest = embedded_file("templates/webgpu/helpers.wgsl"); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(line.size());
    if (!line.starts_with("fn ")) continue;
    const std::string_view call = line.substr(3, line.find('(') - 2);
    if (code.find(call) != std::string_view::npos) used += line;
  }
  return used;
}

std::string WgslDialect::declare(const std::string& name, ValueType /*type*/, const std::string& value,
                                 bool is_mutable) const {
  return text("{} {} = {};", is_mutable ? "var" : "let", name, value);
}

std::string WgslDialect::loop(const std::string& counter, const std::string& begin, const std::string& end) const {
  return text("for (var {0} = {1}; {0} < {2}; {0}++)", counter, begin, end);
}

std::string WgslDialect::literal(const Expr& constant) const {
  const DType type = constant.type();
  const std::int64_t integer = constant.op() == Op::Index ? constant->dim.constant() : constant->integer;
  if (type == DType::Bool) return integer != 0 ? "true" : "false";
  std::string digits = text("{}{}", integer, type == DType::UInt32 ? "u" : "");
  if (is_float(type)) {
    if (const auto bits = unspellable_bits(constant)) return text("from_bits({}u)", *bits);
    digits = float_digits(constant->real, type);
  }
  return digits.starts_with('-') ? "(" + digits + ")" : digits;
}

std::string WgslDialect::index_quotient(const std::string& a, const std::string& b) const {
  return text("quotient({}, {})", a, b);
}

std::string WgslDialect::load(const std::string& operand, const ValueInfo& /*source*/, DType type,
                              const std::string& offset) const {
  return text("{}_word({}){}", operand, offset, type == DType::Bool ? " != 0" : "");
}

std::optional<std::string> WgslDialect::load_vector(const std::string& operand, const ValueInfo& /*source*/, DType type,
                                                    const std::string& offset, bool is_aligned) const {
  if (!is_aligned) return std::nullopt;
  return text("{}_quad({}){}", operand, offset, type == DType::Bool ? " != vec4u()" : "");
}

bool WgslDialect::has_vector_form(Op op, DType from) const {
  return is_float(from) || (op != Op::Div && op != Op::Rem);
}

std::string WgslDialect::make_vector(DType element, const std::vector<std::string>& numbers) const {
  return text("{}({})", wgsl_type({element, true}), join(numbers, ", "));
}

std::string WgslDialect::operation(Op op, ValueType result, DType from,
                                   const std::vector<std::string>& operands) const {
  const std::string type = wgsl_type(result);
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  // A literal has no type of its own, and a negative one would not convert to unsigned.
  const auto typed = [&](const std::string& operand) {
    return text("{}({})", wgsl_type({from, result.is_vector}), operand);
  };
  switch (op) {
    case Op::Select: return text("select({}, {}, {})", b, operands[1], a);
    case Op::Cast: return text("{}({})", type, from == DType::Int32 && is_unsigned(result.element) ? typed(a) : a);
    case Op::BitCast: return text("bitcast<{}>({})", type, typed(a));
    case Op::Min:
    case Op::Max:
    case Op::Pow: return text("{}({}, {})", name_of(op), a, b);
    case Op::Div:
    case Op::Rem:
      if (is_float(from)) break;
      return text("{}_{}({}, {})", name_of(op), type, a, b);
    case Op::ShiftLeft:
    case Op::ShiftRight:
      return text("{} {} {}({} & {})", a, c_operator(op, from), wgsl_type({DType::UInt32, result.is_vector}), b,
                  typed("31"));
    case Op::And: return text("{} & {}", a, b);
    case Op::Or: return text("{} | {}", a, b);
    case Op::Neg: return is_unsigned(from) ? text("0 - {}", a) : "-" + a;
    case Op::Less:
    case Op::LessEqual:
      if (from == DType::Bool) return text("!{} {} {}", a, op == Op::Less ? '&' : '|', b);
      break;
    default: break;
  }
  const std::string_view symbol = c_operator(op, from);
  if (symbol.empty()) return text("{}({})", name_of(op), a);
  return operands.size() == 1 ? text("{}{}", symbol, a) : text("{} {} {}", a, symbol, b);
}

}  // namespace webkiln
