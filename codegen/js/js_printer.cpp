#include "codegen/js/js_printer.h"

#include <cmath>

#include "codegen/statements/printer.h"
#include "codegen/text_template.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using code::Builtin;
using code::Formula;

bool is_big(DType type) { return is_integer(type) && bit_width(type) == 64; }

/// Brings the result of JavaScript's arithmetic back into `type`.
std::string narrowed(DType type, const std::string& value) {
  switch (type) {
    case DType::Int32: return text("({}) | 0", value);
    case DType::UInt32: return text("({}) >>> 0", value);
    case DType::Int64: return text("BigInt.asIntN(64, {})", value);
    case DType::UInt64: return text("BigInt.asUintN(64, {})", value);
    case DType::Float32: return text("Math.fround({})", value);
    default: return value;
  }
}

std::string converted(DType to, DType from, const std::string& value) {
  if (to == DType::Bool) return text("{} !== {}", value, is_big(from) ? "0n" : "0");
  if (from == DType::Bool) return is_big(to) ? text("{} ? 1n : 0n", value) : text("{} ? 1 : 0", value);
  if (is_big(to))
    return narrowed(to, is_big(from) ? value : text("{}({})", is_float(from) ? "toBigInt" : "BigInt", value));
  if (!is_big(from)) return narrowed(to, value);
  return narrowed(to, is_float(to) ? text("Number({})", value) : text("Number(BigInt.asIntN(32, {}))", value));
}

std::string reinterpreted(DType to, DType from, const std::string& value) {
  if (is_float(to)) return text("{}({})", is_big(from) ? "doubleFromBits" : "floatFromBits", value);
  return narrowed(to, text("{}({})", is_big(to) ? "bitsOfDouble" : "bitsOfFloat", value));
}

class JsPrinter final : public code::Printer {
 public:
  [[nodiscard]] std::string signature(const code::Function& function) const override {
    return "function " + spell_call(function.name, function.arguments);
  }

 protected:
  [[nodiscard]] std::string declaration(const std::string& name, code::Type /*type*/, bool is_mutable) const override {
    return text("{} {}", is_mutable ? "let" : "const", name);
  }

  /// A sum has to be rounded or wrapped.
  [[nodiscard]] bool adds_in_place() const override { return false; }

  [[nodiscard]] std::string spell_store(const code::Store& store) const override {
    const auto [array, offset] = place_of(store.pointer, store.offset);
    return text("{}[{}] = {};", array, offset,
                store.value.type == code::kBool ? operand(store.value) + " ? 1 : 0" : print(store.value));
  }

  [[nodiscard]] std::string spell_literal(const code::Literal& literal) const override {
    const Expr& constant = literal.constant;
    const DType type = constant.type();
    const std::int64_t integer = integer_of(literal);
    std::string digits = text("{}{}", integer, is_big(type) ? "n" : "");
    if (type == DType::Bool) return integer != 0 ? "true" : "false";
    if (type == DType::UInt64) digits = text("{}n", static_cast<std::uint64_t>(integer));
    if (is_float(type)) {
      if (std::isnan(constant->real)) return "NaN";
      digits =
          std::isinf(constant->real) ? text("{}Infinity", constant->real < 0 ? "-" : "") : text("{}", constant->real);
    }
    return code::signed_operand(digits);
  }

  [[nodiscard]] std::string spell_load(const Formula& load) const override {
    const auto [array, offset] = place_of(load.operands[0], load.operands[1]);
    const std::string element = text("{}[{}]", array, offset);
    switch (load.operands[0].type.element) {
      case DType::Bool: return element + " !== 0";
      case DType::Float16: return text("floatFromHalf({})", element);
      case DType::BFloat16: return text("floatFromBits({} << 16)", element);
      case DType::Int4: return text("({0}[{1} >> 1] << (28 - ({1} & 1) * 4)) >> 28", array, offset);
      case DType::UInt4: return text("({0}[{1} >> 1] >> (({1} & 1) * 4)) & 15", array, offset);
      // A load that was moved out of an empty loop may find nothing, and BigInt arithmetic would throw on that.
      default: return is_big(load.type.element) ? element + " ?? 0n" : element;
    }
  }

  [[nodiscard]] std::string spell_operation(const Formula& formula, Op op) const override {
    const std::vector<Formula>& operands = formula.operands;
    const DType type = formula.type.element;
    const DType from = operands.back().type.element;
    const std::string a = operand(operands.front());
    const std::string b = operand(operands.back());
    const std::string zero = is_big(type) ? "0n" : "0";
    switch (op) {
      case Op::Select: return spell_select(operands);
      case Op::Cast: return converted(type, from, a);
      case Op::BitCast: return reinterpreted(type, from, a);
      case Op::Equal: return text("{} === {}", a, b);
      case Op::IsNaN: return text("{0} !== {0}", a);
      case Op::Min: return text("{1} < {0} ? {1} : {0}", a, b);
      case Op::Max: return text("{0} < {1} ? {1} : {0}", a, b);
      case Op::Abs:
        return is_float(type) ? text("Math.abs({})", a) : narrowed(type, text("{0} < {1} ? -{0} : {0}", a, zero));
      case Op::Round: return text("roundToEven({})", a);
      case Op::Erf: return narrowed(type, text("erf({})", a));
      case Op::Pow: return narrowed(type, text("power({}, {})", a, b));
      case Op::Div:
      case Op::Rem: {
        const std::string plain = text("{} {} {}", a, op == Op::Div ? "/" : "%", b);
        return narrowed(type, is_big(type) ? text("{} === 0n ? 0n : {}", b, plain) : plain);
      }
      case Op::Mul:
        if (!is_float(type) && !is_big(type)) return narrowed(type, text("Math.imul({}, {})", a, b));
        break;
      case Op::ShiftRight:
        if (type == DType::UInt32) return text("{} >>> {}", a, b);
        [[fallthrough]];
      case Op::ShiftLeft:
        if (is_big(type)) return narrowed(type, text("{} {} ({} & 63n)", a, code::c_operator(op, from), b));
        break;
      default: break;
    }
    const std::string_view symbol = code::c_operator(op, from);
    if (symbol.empty()) return narrowed(type, text("Math.{}({})", name_of(op), a));
    return narrowed(type, spell_operator(symbol, operands));
  }

  [[nodiscard]] std::string spell_builtin(const Formula& formula, Builtin builtin) const override {
    if (builtin == Builtin::IndexQuotient) return narrowed(DType::Int32, spell_operator("/", formula.operands));
    const std::string spelled = Printer::spell_builtin(formula, builtin);
    return builtin == Builtin::IndexSum ? narrowed(DType::Int32, spelled) : spelled;
  }

  [[nodiscard]] std::string spell_record(const Formula& record) const override {
    std::vector<std::string> fields;
    for (const std::string_view name : record.as<code::Record>()->fields) {
      const std::string value = print(record.operands[fields.size()]);
      fields.push_back(value == name ? value : text("{}: {}", name, value));
    }
    return text("{{ {} }}", join(fields, ", "));
  }

 private:
  /// The array and the index. JavaScript has no pointers, so an Offset joins the index.
  [[nodiscard]] std::pair<std::string, std::string> place_of(const Formula& pointer, const Formula& offset) const {
    if (!pointer.is(Builtin::Offset)) return {print(pointer), operand(offset)};
    const auto [array, start] = place_of(pointer.operands[0], pointer.operands[1]);
    return {array, text("{} + {}", start, operand(offset))};
  }
};

}  // namespace

std::string print_js(const code::KernelBody& kernel) {
  const JsPrinter printer;
  std::string buffers;
  for (int i = 0; i < std::ssize(kernel.inputs); ++i) buffers += code::buffer_name({i}) + ", ";
  std::string lines;
  for (const code::Function& callback : kernel.callbacks) lines += printer.print(callback);
  return braced(text("function {}([{}{}], meta, begin, end)", kKernelName, buffers, code::buffer_name({})),
                lines + printer.print(kernel.entry.body));
}

}  // namespace webkiln
