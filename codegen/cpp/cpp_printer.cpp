#include "codegen/cpp/cpp_printer.h"

#include <array>
#include <cmath>

#include "codegen/statements/printer.h"
#include "codegen/text_template.h"
#include "templates/cpu/sizes.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using code::Builtin;
using code::Formula;
using code::Type;

/// The type of the array that holds a tensor.
std::string_view element_name(DType storage) {
  switch (storage) {
    case DType::Int8: return "i8";
    case DType::Int16: return "i16";
    case DType::Int32: return "i32";
    case DType::Int64: return "i64";
    case DType::UInt32: return "u32";
    case DType::UInt64: return "u64";
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    default: return bit_width(storage) == 16 ? "u16" : "u8";
  }
}

bool is_wide(Type type) { return type.lanes > cpu::kLanes; }

std::string type_name(Type type) {
  if (type.kind == Type::Kind::Record) return std::string(type.record);
  if (type.kind == Type::Kind::Pointer)
    return text("{}{}*", type.is_writable ? "" : "const ", element_name(type.element));
  if (!type.is_vector()) return std::string(type.element == DType::Bool ? "bool" : element_name(type.element));
  const std::string width = is_wide(type) ? "Wide" : "";
  if (type.element == DType::Float32) return width + "Floats";
  return width + (type.element == DType::UInt32 ? "Words" : "Ints");
}

/// A vector's conditions are masks of all ones, so their negation is the number 1.
std::string_view mask_sign(DType element) { return element == DType::Bool ? "-" : ""; }

/// Whether `constant<>` in vector.h should hold it. Zero is quicker to make than to load.
bool is_kept_in_memory(const Formula& number) {
  const auto* literal = number.as<code::Literal>();
  if (literal == nullptr || number.type != code::kFloat || !std::isfinite(literal->constant->real)) return false;
  return static_cast<float>(literal->constant->real) != 0 || std::signbit(literal->constant->real);
}

class CppPrinter final : public code::Printer {
 public:
  /// Of a lambda.
  [[nodiscard]] std::string signature(const code::Function& function) const override {
    std::vector<std::string> arguments;
    for (const Formula& argument : function.arguments) {
      const bool is_reference = argument.type.kind == Type::Kind::Record;
      arguments.push_back(text("{}{} {}", type_name(argument.type), is_reference ? "&" : "", print(argument)));
    }
    return text("const auto {} = [=]({})", function.name, join(arguments, ", "));
  }

 protected:
  [[nodiscard]] std::string declaration(const std::string& name, Type type, bool is_mutable) const override {
    if (type.kind == Type::Kind::Pointer) return text("{} {}{}", type_name(type), is_mutable ? "" : "const ", name);
    return text("{}{} {}", is_mutable ? "" : "const ", type_name(type), name);
  }

  [[nodiscard]] std::string spell_store(const code::Store& store) const override {
    const auto& [pointer, offset, value] = store;
    const DType storage = pointer.type.element;
    if (!value.type.is_vector()) return text("{}[{}] = {};", operand(pointer), print(offset), print(value));
    const std::string stored =
        bit_width(storage) == 32 ? print(value)
                                 : text("convert<{}>({}{})", element_name(storage), mask_sign(storage), operand(value));
    return text("store({}, {});", spell_operator("+", {pointer, offset}), stored);
  }

  [[nodiscard]] std::string spell_literal(const code::Literal& literal) const override {
    const DType type = literal.constant.type();
    const std::int64_t integer = integer_of(literal);
    if (type == DType::Bool) return integer != 0 ? "true" : "false";
    if (type == DType::Int32 && integer > INT32_MIN) return code::signed_operand(text("{}", integer));
    if (!is_float(type)) return text("{}({}ULL)", element_name(type), static_cast<std::uint64_t>(integer));
    const double real = literal.constant->real;
    if (std::isnan(real)) return text("{}(__builtin_nan(\"\"))", element_name(type));
    if (std::isinf(real)) return text("{}({}kInfinity)", element_name(type), real < 0 ? "-" : "");
    return code::signed_operand(code::float_digits(real, type) + (type == DType::Float32 ? "F" : ""));
  }

  [[nodiscard]] std::string spell_load(const Formula& load) const override {
    const DType storage = load.operands[0].type.element;
    if (bit_width(storage) == 4) {
      const std::string_view sign = storage == DType::Int4 ? "i32" : "u32";
      return spell_call(text("{}<{}>", load.type.is_vector() ? "nibbles" : "nibble", sign), load.operands);
    }
    if (load.type.is_vector()) return spell_vector_load(load, storage);
    std::string element = text("{}[{}]", operand(load.operands[0]), print(load.operands[1]));
    if (storage == DType::Float16) return text("from_half(i32{{{}}})", element);
    return storage == DType::BFloat16 ? text("bit_cast<float>(u32{{{}}} << 16)", element) : element;
  }

  [[nodiscard]] std::string spell_operation(const Formula& formula, Op op) const override {
    const std::vector<Formula>& operands = formula.operands;
    const DType from = operands.back().type.element;
    switch (op) {
      case Op::Select: return spell_select(operands);
      case Op::Cast: return spell_cast(formula.type, operands[0]);
      case Op::BitCast: return spell_call(text("bit_cast<{}>", type_name(formula.type)), operands);
      case Op::IsNaN: return text("{0} != {0}", operand(operands[0]));
      case Op::Abs:
        if (is_unsigned(from)) return print(operands[0]);
        break;
      default: break;
    }
    // A vector's conditions are masks, so their logic is that of bits.
    const std::string_view symbol =
        code::c_operator(op, formula.type.is_vector() && from == DType::Bool ? DType::Int32 : from);
    return symbol.empty() ? spell_call(name_of(op), operands) : spell_operator(symbol, operands);
  }

  [[nodiscard]] std::string spell_builtin(const Formula& formula, Builtin builtin) const override {
    const auto& [type, head, operands] = formula;
    switch (builtin) {
      case Builtin::IndexQuotient: return text("i32({})", spell_call("div<u32>", operands));
      case Builtin::Gelu: return spell_call("gelu", operands);
      case Builtin::Sigmoid: return spell_call("sigmoid", operands);
      case Builtin::MultiplyAdd: return spell_call("multiply_add", operands);
      case Builtin::Splat: return spell_splat(type, operands[0]);
      case Builtin::Vector: return text("{}{}{{{}}}", mask_sign(type.element), type_name(type), list(operands));
      case Builtin::Offset: return spell_operator("+", operands);
      case Builtin::AddressOf: return spell_operator("&", operands);
      case Builtin::Null: return type == code::kCallback ? "{}" : "nullptr";
      default: break;
    }
    const std::string spelled = Printer::spell_builtin(formula, builtin);
    return builtin == Builtin::Lane && type == code::kBool ? text("({} != 0)", spelled) : spelled;
  }

  [[nodiscard]] std::string spell_fold(const Formula& vector, Op combine) const override {
    expect(vector.type.element == DType::Float32, "the library folds only the lanes of floats");
    const auto variable = [](const char* name) { return Formula{code::kFloat, code::Variable{.name = name}}; };
    return text("fold_lanes({}, [](auto a, auto b) {{ return {}; }})", print(vector),
                print(code::combined(combine, variable("a"), variable("b"))));
  }

  /// With the fields' names, so that the C++ compiler holds them against the library's.
  [[nodiscard]] std::string spell_record(const Formula& record) const override {
    constexpr std::size_t kMostOnALine = 4;
    std::vector<std::string> fields;
    for (const std::string_view name : record.as<code::Record>()->fields)
      fields.push_back(text(".{} = {}", name, print(record.operands[fields.size()])));
    if (fields.size() <= kMostOnALine) return "{" + join(fields, ", ") + "}";
    return "{\n  " + join(fields, ",\n  ") + ",\n}";
  }

 private:
  [[nodiscard]] std::string spell_vector_load(const Formula& load, DType storage) const {
    const std::string stored =
        text("load{}({})", is_wide(load.type) ? "_wide" : "", spell_operator("+", load.operands));
    const std::string widened = text("convert<i32>({})", stored);
    switch (storage) {
      case DType::Bool: return widened + " != 0";
      case DType::Float16: return text("from_half({})", widened);
      case DType::BFloat16: return text("bit_cast<{}>({} << 16)", type_name(load.type), widened);
      default: return bit_width(storage) == 32 ? stored : widened;
    }
  }

  [[nodiscard]] std::string spell_cast(Type to, const Formula& value) const {
    if (to.element == DType::Bool) return text("{} != {}{{}}", operand(value), type_name(value.type));
    if (!to.is_vector()) return text("static_cast<{}>({})", type_name(to), print(value));
    return text("convert<{}>({}{})", element_name(to.element), mask_sign(value.type.element), operand(value));
  }

  [[nodiscard]] std::string spell_splat(Type type, const Formula& number) const {
    if (is_kept_in_memory(number)) return text("constant<{}{}>()", print(number), is_wide(type) ? ", WideFloats" : "");
    const std::string_view width = is_wide(type) ? "_wide" : "";
    if (type.element == DType::Bool) return text("splat{}<i32>(-{})", width, operand(number));
    return text("splat{}<{}>({})", width, element_name(type.element), print(number));
  }
};

}  // namespace

std::string print_cpp(const code::KernelBody& kernel) {
  const CppPrinter printer;
  const int inputs = static_cast<int>(kernel.inputs.size());
  std::string lines;
  for (int i = 0; i < inputs; ++i) {
    lines += text("{3}{0}* const {1} = operand<{0}>(meta, {2});\n", element_name(kernel.inputs[i]),
                  code::buffer_name({i}), i, kernel.written.contains(i) ? "" : "const ");
  }
  lines +=
      text("{0}* const {1} = operand<{0}>(meta, {2});\n", element_name(kernel.output), code::buffer_name({}), inputs);
  lines += text("const Parameters<{}> parameters(meta + {});\n", kMetaCount, inputs + 1);
  for (const code::Function& callback : kernel.callbacks) {
    lines += printer.print(callback);
    lines.insert(lines.size() - 1, ";");
  }
  return braced(text("KERNEL({})", kKernelName), lines + printer.print(kernel.entry.body));
}

std::string cpp_meta_slot(int slot) { return text("parameters[{}]", slot); }

}  // namespace webkiln
