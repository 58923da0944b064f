#include "codegen/webgpu/wgsl_printer.h"

#include "codegen/gpu/shader_form.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

using code::Builtin;
using code::Formula;
using code::Type;

constexpr code::Features kWgslFeatures = {.bakes_numbers = false,
                                          .has_word_memory = true,
                                          .lanes = 4,
                                          .has_vector_form = shader_has_vector_form,
                                          .loads_vector = [](DType, int, bool is_aligned) { return is_aligned; }};

std::string wgsl_type(Type type) {
  if (type.element == DType::Bool) return type.is_vector() ? text("vec{}<bool>", type.lanes) : "bool";
  const char letter = is_float(type.element) ? 'f' : (is_unsigned(type.element) ? 'u' : 'i');
  return type.is_vector() ? text("vec{}{}", type.lanes, letter) : text("{}32", letter);
}

DType word_type(const ValueInfo& value) {
  if (value.dtype == DType::Float16) return DType::Float32;
  if (is_read_by_word(value) || value.dtype == DType::Bool) return DType::UInt32;
  return legal_type(value.dtype, IntegerWidth::Only32);
}

std::string wgsl_helpers(std::string_view source) {
  std::string used;
  for (std::string_view rest = embedded_file("templates/webgpu/helpers.wgsl"); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(line.size());
    if (!line.starts_with("fn ")) continue;
    const std::string_view call = line.substr(3, line.find('(') - 2);
    if (source.find(call) != std::string_view::npos) used += line;
  }
  return used;
}

std::string WgslPrinter::signature(const code::Function& function) const {
  std::vector<std::string> arguments;
  for (const Formula& argument : function.arguments)
    arguments.push_back(text("{}: {}", print(argument), wgsl_type(argument.type)));
  return text("fn {}({}){}", function.name, join(arguments, ", "),
              function.result == code::kNothing ? "" : " -> " + wgsl_type(function.result));
}

std::string WgslPrinter::declaration(const std::string& name, Type /*type*/, bool is_mutable) const {
  return text("{} {}", is_mutable ? "var" : "let", name);
}

/// A shader that stores vectors has its output bound as quads.
std::string WgslPrinter::spell_store(const code::Store& store) const {
  const auto& [pointer, offset, value] = store;
  const bool is_halves = pointer.type.element == DType::Float16;
  expect(value.type.is_vector() || !is_halves, "a shader stores float16s one by one");
  return text("{}[{}{}] = {};", print(pointer), operand(offset), value.type.is_vector() ? " >> 2" : "",
              is_halves ? spell_call("to_halves", {value}) : print(value));
}

std::string WgslPrinter::spell_literal(const code::Literal& literal) const {
  const DType type = literal.constant.type();
  if (type == DType::Bool) return integer_of(literal) != 0 ? "true" : "false";
  if (!is_float(type)) return code::signed_operand(text("{}{}", integer_of(literal), type == DType::UInt32 ? "u" : ""));
  if (const auto bits = unspellable_bits(literal.constant)) return text("from_bits({}u)", *bits);
  return code::signed_operand(code::float_digits(literal.constant->real, type));
}

std::string WgslPrinter::spell_load(const Formula& load) const {
  const bool is_quad = load.type.is_vector();
  std::string words = text("{}_{}({})", print(load.operands[0]), is_quad ? "quad" : "word", print(load.operands[1]));
  return load.type.element == DType::Bool ? text("{} != {}", words, is_quad ? "vec4u()" : "0") : words;
}

std::string WgslPrinter::spell_operation(const Formula& formula, Op op) const {
  const std::vector<Formula>& operands = formula.operands;
  const std::string type = wgsl_type(formula.type);
  const Formula& a = operands.front();
  const Formula& b = operands.back();
  const DType from = b.type.element;
  // A literal has no type of its own, and a negative one would not convert to unsigned.
  const auto typed = [&](const Formula& value) { return spell_call(wgsl_type(b.type), {value}); };
  switch (op) {
    case Op::Select: return spell_call("select", {b, operands[1], a});
    case Op::Cast:
      return text("{}({})", type, from == DType::Int32 && is_unsigned(formula.type.element) ? typed(a) : print(a));
    case Op::BitCast: return text("bitcast<{}>({})", type, typed(a));
    case Op::Div:
    case Op::Rem:
      if (is_float(from)) break;
      return spell_call(text("{}_{}", name_of(op), type), operands);
    case Op::ShiftLeft:
    case Op::ShiftRight:
      return text("{} {} {}({} & {})", operand(a), code::c_operator(op, from), wgsl_type({DType::UInt32, b.type.lanes}),
                  operand(b), typed(code::literal(31)));
    case Op::And: return spell_operator("&", operands);
    case Op::Or: return spell_operator("|", operands);
    case Op::Not:
      if (a.is(Op::Equal)) return spell_operator("!=", a.operands);
      break;
    case Op::Neg:
      if (is_unsigned(from)) return "0 - " + operand(a);
      break;
    case Op::Less:
    case Op::LessEqual:
      if (from == DType::Bool) return "!" + spell_operator(op == Op::Less ? "&" : "|", operands);
      break;
    default: break;
  }
  const std::string_view symbol = code::c_operator(op, from);
  return symbol.empty() ? spell_call(name_of(op), operands) : spell_operator(symbol, operands);
}

std::string WgslPrinter::spell_builtin(const Formula& formula, Builtin builtin) const {
  switch (builtin) {
    case Builtin::IndexQuotient: return spell_call("quotient", formula.operands);
    case Builtin::Splat:
    case Builtin::Vector: return spell_call(wgsl_type(formula.type), formula.operands);
    default: return Printer::spell_builtin(formula, builtin);
  }
}

/// In pairs, which do not wait for each other.
std::string WgslPrinter::spell_fold(const Formula& vector, Op combine) const {
  const auto pair = [&](int first) {
    return code::combined(combine, lane_of(vector, code::literal(first)), lane_of(vector, code::literal(first + 1)));
  };
  return print(code::combined(combine, pair(0), pair(2)));
}

}  // namespace webkiln
