#include "codegen/webgl/glsl_printer.h"

#include "codegen/gpu/shader_form.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using code::Builtin;
using code::Formula;
using code::Type;

std::string type_name(Type type) {
  switch (type.element) {
    case DType::Bool: return type.is_vector() ? "bvec4" : "bool";
    case DType::Int32: return type.is_vector() ? "ivec4" : "int";
    case DType::UInt32: return type.is_vector() ? "uvec4" : "uint";
    case DType::Float32: return type.is_vector() ? "vec4" : "float";
    default: bug(text("GLSL has no {}", name_of(type.element)));
  }
}

std::string from_words(Type type, const std::string& words) {
  if (type.element == DType::UInt32) return words;
  return text("{}({})", type.element == DType::Float32 ? "uintBitsToFloat" : type_name(type), words);
}

std::string to_words(Type type, const std::string& value) {
  return text("{}({})", type.element == DType::Float32 ? "floatBitsToUint" : type_name({DType::UInt32, type.lanes}),
              value);
}

}  // namespace

constexpr code::Features kGlslFeatures = {
    // Compiling shaders is most of a cold start, so layers share them.
    .bakes_numbers = false,
    .has_word_memory = true,
    .lanes = kTexelLanes,
    .vectorizes_reductions = true,
    .has_vector_form = shader_has_vector_form,
    .loads_vector = [](DType storage, int, bool is_aligned) { return is_aligned || storage != DType::Float16; }};

std::string GlslPrinter::signature(const code::Function& function) const {
  std::vector<std::string> arguments;
  for (const Formula& argument : function.arguments)
    arguments.push_back(declaration(print(argument), argument.type, false));
  return text("{} {}({})", function.result == code::kNothing ? "void" : type_name(function.result), function.name,
              join(arguments, ", "));
}

std::string GlslPrinter::declaration(const std::string& name, Type type, bool /*is_mutable*/) const {
  return text("{} {}", type_name(type), name);
}

std::string GlslPrinter::spell_store(const code::Store& store) const {
  const std::string words = to_words(store.value.type, print(store.value));
  return store.value.type.is_vector() ? text("words = {};", words)
                                      : text("words[{}] = {};", print(store.offset), words);
}

std::string GlslPrinter::spell_literal(const code::Literal& literal) const {
  const Expr& constant = literal.constant;
  const std::int64_t integer = integer_of(literal);
  std::string digits = text("{}", integer);
  if (constant.type() == DType::Bool) return integer != 0 ? "true" : "false";
  if (constant.type() == DType::UInt32) return digits + "u";
  if (constant.type() == DType::Float32) {
    if (const auto bits = unspellable_bits(constant)) return text("floatFromBits({:#x}u)", *bits);
    digits = code::float_digits(constant->real, DType::Float32);
  } else if (integer == INT32_MIN) {
    digits = text("{} - 1", integer + 1);
  }
  return code::signed_operand(digits);
}

std::string GlslPrinter::spell_load(const Formula& load) const {
  const bool is_vector = load.type.is_vector();
  const auto fetch = [&](std::string_view helper, std::string_view shift = "") {
    return text("{0}({1}, {1}_shift, {2}{3})", helper, print(load.operands[0]), operand(load.operands[1]), shift);
  };
  if (load.operands[0].type.element == DType::Float16) return fetch(is_vector ? "alignedHalvesAt" : "halfAt");
  if (!is_vector) return from_words(load.type, fetch("wordAt"));
  return from_words(load.type, load.as<code::Load>()->is_aligned ? fetch("texelAt", " >> 2") : fetch("wordsAt"));
}

/// What vectors have a function for, where numbers have an operator.
std::optional<std::string> GlslPrinter::spell_on_vectors(Op op, const std::vector<Formula>& operands) const {
  switch (op) {
    case Op::Select: return spell_call("pick", operands);
    case Op::Less: return spell_call("lessThan", operands);
    case Op::LessEqual: return spell_call("lessThanEqual", operands);
    case Op::Equal: return spell_call("equal", operands);
    default: break;
  }
  if (operands.back().type.element != DType::Bool) return std::nullopt;
  switch (op) {
    case Op::And: return spell_call("pick", {operands[0], operands[1], splat(code::truth(false), kTexelLanes)});
    case Op::Or: return spell_call("pick", {operands[0], splat(code::truth(true), kTexelLanes), operands[1]});
    case Op::Xor: return spell_call("notEqual", operands);
    case Op::Not: return spell_call("not", operands);
    default: return std::nullopt;
  }
}

std::string GlslPrinter::spell_operation(const Formula& formula, Op op) const {
  const auto& [type, head, operands] = formula;
  if (type.is_vector()) {
    if (const auto spelled = spell_on_vectors(op, operands)) return *spelled;
  }
  const Type from = operands.back().type;
  switch (op) {
    case Op::Select: return spell_select(operands);
    case Op::Cast: return spell_call(type_name(type), operands);
    case Op::BitCast: return from_words(type, to_words(from, print(operands[0])));
    case Op::Div: return is_float(from.element) ? spell_operator("/", operands) : spell_call("quotient", operands);
    case Op::Rem: return spell_call("remainder", operands);
    case Op::Abs: return from.element == DType::UInt32 ? print(operands[0]) : spell_call("abs", operands);
    case Op::Round: return spell_call("roundEven", operands);
    default: break;
  }
  const std::string_view symbol = code::c_operator(op, from.element);
  return symbol.empty() ? spell_call(name_of(op), operands) : spell_operator(symbol, operands);
}

std::string GlslPrinter::spell_builtin(const Formula& formula, Builtin builtin) const {
  const std::vector<Formula>& operands = formula.operands;
  const auto matrix = [&] { return spell_call("mat4", {operands.begin() + 1, operands.end()}); };
  switch (builtin) {
    case Builtin::IndexQuotient:
      return text("int(uint({}) / max(uint({}), 1u))", print(operands[0]), print(operands[1]));
    case Builtin::Splat:
    case Builtin::Vector: return spell_call(type_name(formula.type), operands);
    case Builtin::MatrixTimesVector: return text("{} * {}", matrix(), operand(operands[0]));
    case Builtin::VectorTimesMatrix: return text("{} * {}", operand(operands[0]), matrix());
    default: return Printer::spell_builtin(formula, builtin);
  }
}

}  // namespace webkiln
