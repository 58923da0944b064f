#include "codegen/cpp/cpp_dialect.h"

#include <array>
#include <cmath>

#include "templates/cpu/sizes.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::string_view code_type(DType storage) { return storage == DType::Int4 ? "i32" : "u32"; }

}  // namespace

const CppDialect& CppDialect::for_registers(bool are_wide) {
  static const std::array kWide = {CppDialect(cpu::kWideLanes, false, nullptr),
                                   CppDialect(cpu::kWideLanes, true, nullptr)};
  static const std::array kNarrow = {CppDialect(cpu::kLanes, false, kWide.data()),
                                     CppDialect(cpu::kLanes, true, &kWide[1])};
  return kNarrow[are_wide ? 1 : 0];
}

std::string CppDialect::type_name(ValueType type) const {
  if (!type.is_vector) return std::string(type.element == DType::Bool ? "bool" : cpp_element(type.element));
  const std::string width = is_wide() ? "Wide" : "";
  if (type.element == DType::Float32) return width + "Floats";
  return width + (type.element == DType::UInt32 ? "Words" : "Ints");
}

std::string CppDialect::converted(ValueType to, DType from, const std::string& value) const {
  if (to.element == DType::Bool) return text("{} != {}{{}}", value, type_name({from, to.is_vector}));
  if (!to.is_vector) return text("static_cast<{}>({})", type_name(to), value);
  return text("convert<{}>({}{})", cpp_element(to.element), from == DType::Bool ? "-" : "", value);
}

std::string CppDialect::fold_lanes(Op combine, const std::string& vector) const {
  return text("fold_lanes({}, [](auto a, auto b) {{ return {}; }})", vector,
              operation(combine, {}, DType::Float32, {"a", "b"}));
}

std::string_view cpp_element(DType storage) {
  static constexpr std::array<std::string_view, 15> kNames = {
      "u8", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "float", "double", "u16", "u16", "u8", "u8"};
  return kNames[static_cast<std::size_t>(storage)];
}

std::string cpp_store(const std::string& array, DType storage, const std::string& offset, const std::string& value,
                      ValueType type) {
  if (!type.is_vector) return text("{}[{}] = {};", array, offset, value);
  if (bit_width(storage) == 32) return text("store({} + {}, {});", array, offset, value);
  return text("store({} + {}, convert<{}>({}{}));", array, offset, cpp_element(storage),
              storage == DType::Bool ? "-" : "", value);
}

std::string CppDialect::declare(const std::string& name, ValueType type, const std::string& value,
                                bool is_mutable) const {
  return text("{}{} {} = {};", is_mutable ? "" : "const ", type_name(type), name, value);
}

std::string CppDialect::loop(const std::string& counter, const std::string& begin, const std::string& end) const {
  return text("for (int {0} = {1}; {0} < {2}; ++{0})", counter, begin, end);
}

std::string CppDialect::literal(const Expr& constant) const {
  const DType type = constant.type();
  const std::int64_t integer = constant.op() == Op::Index ? constant->dim.constant() : constant->integer;
  if (type == DType::Bool) return integer != 0 ? "true" : "false";
  if (type == DType::Int32 && integer > INT32_MIN) return integer < 0 ? text("({})", integer) : text("{}", integer);
  if (!is_float(type)) return text("{}({}ULL)", cpp_element(type), static_cast<std::uint64_t>(integer));
  const double real = constant->real;
  if (std::isnan(real)) return text("{}(__builtin_nan(\"\"))", cpp_element(type));
  if (std::isinf(real)) return text("{}({}kInfinity)", cpp_element(type), real < 0 ? "-" : "");
  const std::string digits = float_digits(real, type) + (type == DType::Float32 ? "F" : "");
  return std::signbit(real) ? "(" + digits + ")" : digits;
}

std::string CppDialect::load(const std::string& operand, const ValueInfo& source, DType /*type*/,
                             const std::string& offset) const {
  std::string element = text("{}[{}]", operand, offset);
  switch (source.dtype) {
    case DType::Float16: return text("from_half(i32{{{}}})", element);
    case DType::BFloat16: return text("bit_cast<float>(u32{{{}}} << 16)", element);
    case DType::Int4:
    case DType::UInt4: return text("nibble<{}>({}, {})", code_type(source.dtype), operand, offset);
    default: return element;
  }
}

std::optional<std::string> CppDialect::load_vector(const std::string& operand, const ValueInfo& source, DType /*type*/,
                                                   const std::string& offset, bool is_aligned) const {
  const std::string stored = text("load{}({} + {})", is_wide() ? "_wide" : "", operand, offset);
  const std::string widened = text("convert<i32>({})", stored);
  switch (source.dtype) {
    case DType::Bool: return widened + " != 0";
    case DType::Float16: return text("from_half({})", widened);
    case DType::BFloat16: return text("bit_cast<{}>({} << 16)", type_name({DType::Float32, true}), widened);
    case DType::Int4:
    case DType::UInt4:
      if (!is_aligned || is_wide()) return std::nullopt;
      return text("nibbles<{}>({}, {})", code_type(source.dtype), operand, offset);
    default: return bit_width(source.dtype) == 32 ? stored : widened;
  }
}

bool CppDialect::has_vector_form(Op op, DType from) const {
  if (op == Op::Div) return is_float(from);
  if (op == Op::Less || op == Op::LessEqual) return from != DType::Bool;
  return op != Op::Rem && op != Op::Pow && op != Op::Sin && op != Op::Cos && op != Op::Atan;
}

std::string CppDialect::operation(Op op, ValueType result, DType from, const std::vector<std::string>& operands) const {
  const std::string& a = operands.front();
  switch (op) {
    case Op::Select: return text("{} ? {} : {}", a, operands[1], operands[2]);
    case Op::Cast: return converted(result, from, a);
    case Op::BitCast: return text("bit_cast<{}>({})", type_name(result), a);
    case Op::IsNaN: return text("{0} != {0}", a);
    case Op::Abs:
      if (is_unsigned(from)) return a;
      break;
    default: break;
  }
  // A vector's conditions are masks, so their logic is that of bits.
  const std::string_view symbol = c_operator(op, result.is_vector && from == DType::Bool ? DType::Int32 : from);
  if (symbol.empty()) return text("{}({})", name_of(op), join(operands, ", "));
  return operands.size() == 1 ? text("{}{}", symbol, a) : text("{} {} {}", a, symbol, operands[1]);
}

std::string CppDialect::index_quotient(const std::string& a, const std::string& b) const {
  return text("i32(div<u32>({}, {}))", a, b);
}

std::string CppDialect::make_vector(DType element, const std::vector<std::string>& numbers) const {
  const std::string_view sign = element == DType::Bool ? "-" : "";
  const bool is_literal = numbers[0].ends_with('F') || numbers[0].ends_with("F)");
  if (numbers.size() == 1 && is_literal && numbers[0] != "0.0F")
    return text("constant<{}{}>()", numbers[0], is_wide() ? ", WideFloats" : "");
  if (numbers.size() == 1) {
    return text("splat{}<{}>({}{})", is_wide() ? "_wide" : "", element == DType::Bool ? "i32" : cpp_element(element),
                sign, numbers[0]);
  }
  return text("{}{}{{{}}}", sign, type_name({element, true}), join(numbers, ", "));
}

std::string CppDialect::lane_of(const std::string& vector, DType element, int lane) const {
  return element == DType::Bool ? text("({}[{}] != 0)", vector, lane) : text("{}[{}]", vector, lane);
}

}  // namespace webkiln
