#include "transpiler/ir/op_traits.h"

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr OpTraits formula(std::string_view name, int cost) {
  return {.name = name, .cost = cost, .is_float_function = true, .is_costly = true, .is_long_formula = true};
}

constexpr OpTraits not_always_finite(OpTraits traits) {
  traits.may_not_be_finite = true;
  return traits;
}

}  // namespace

OpTraits traits_of(Op op) {
  // With no default, the compiler names an opcode that lacks a row.
  switch (op) {
    case Op::Constant: return {.name = "constant", .cost = 0};
    case Op::Index: return {.name = "index", .cost = 0};
    case Op::Accumulator: return {.name = "accumulator", .cost = 0};
    case Op::Load: return {.name = "load", .cost = 2};
    case Op::Reduce: return {.name = "reduce"};
    case Op::Select: return {.name = "select"};
    case Op::Branch: return {.name = "branch"};
    case Op::Cast: return {.name = "cast"};
    case Op::BitCast: return {.name = "bit_cast"};
    case Op::Add: return {.name = "add", .moves_constant_right = true};
    case Op::Sub: return {.name = "sub"};
    case Op::Mul: return {.name = "mul", .moves_constant_right = true};
    case Op::Div: return not_always_finite({.name = "div", .cost = 4});
    case Op::Rem: return {.name = "rem", .cost = 4};
    case Op::Min: return {.name = "min", .moves_constant_right = true};
    case Op::Max: return {.name = "max", .moves_constant_right = true};
    case Op::Pow: return not_always_finite({.name = "pow", .cost = 30, .is_costly = true});
    case Op::Less: return {.name = "less", .compares = true};
    case Op::LessEqual: return {.name = "less_equal", .compares = true};
    case Op::Equal: return {.name = "equal", .compares = true};
    case Op::And: return {.name = "and", .moves_constant_right = true};
    case Op::Or: return {.name = "or", .moves_constant_right = true};
    case Op::Xor: return {.name = "xor"};
    case Op::ShiftLeft: return {.name = "shift_left"};
    case Op::ShiftRight: return {.name = "shift_right"};
    case Op::Not: return {.name = "not"};
    case Op::Neg: return {.name = "neg"};
    case Op::Abs: return {.name = "abs"};
    case Op::Floor: return {.name = "floor", .is_float_function = true};
    case Op::Ceil: return {.name = "ceil", .is_float_function = true};
    case Op::Round: return {.name = "round", .is_float_function = true};
    case Op::Sqrt: return not_always_finite({.name = "sqrt", .cost = 4, .is_float_function = true});
    case Op::Exp: return not_always_finite(formula("exp", 14));
    case Op::Log: return not_always_finite(formula("log", 30));
    case Op::Sin: return formula("sin", 30);
    case Op::Cos: return formula("cos", 30);
    case Op::Atan: return formula("atan", 30);
    case Op::Tanh: return formula("tanh", 14);
    case Op::Erf: return formula("erf", 14);
    case Op::IsNaN: return formula("is_nan", 1);
  }
  bug("an opcode has no traits");
}

}  // namespace webkiln
