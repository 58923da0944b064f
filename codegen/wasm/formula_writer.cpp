#include "codegen/wasm/formula_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/wasm/operations.h"
#include "codegen/wasm/slide_window.h"
#include "templates/cpu/sizes.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"

namespace webkiln::wasm {
namespace {

using code::Builtin;
using code::Formula;
using Kind = code::Type::Kind;
using cpu::kLanes;

/// A longer Sum is added up where it is defined, since each of its uses might add it up anew.
constexpr std::size_t kMostTerms = 8;
constexpr std::uint32_t kStackAlignment = 16;

bool is_sum(const code::Type& type) { return type == code::kInt || type.kind == Kind::Pointer; }
int part_count(const code::Type& type) { return type.is_vector() ? type.lanes / kLanes : 1; }

const code::Literal* literal_in(const Formula& formula) {
  return (formula.is(Builtin::Splat) ? formula.operands[0] : formula).as<code::Literal>();
}

/// 1 / divisor, if multiplying by that gives just what dividing does.
std::optional<Formula> exact_reciprocal(const Formula& divisor) {
  const code::Literal* literal = literal_in(divisor);
  int exponent = 0;
  if (literal == nullptr || std::abs(std::frexp(literal->constant->real, &exponent)) != 0.5 || std::abs(exponent) > 100)
    return std::nullopt;
  const Formula number = code::literal(float_constant(divisor.type.element, 1 / literal->constant->real));
  return divisor.type.is_vector() ? splat(number, divisor.type.lanes) : number;
}

bool never_traps(const Formula& divisor) {
  const code::Literal* literal = literal_in(divisor);
  return literal != nullptr && integer_of(*literal) != 0 && integer_of(*literal) != -1;
}

std::uint32_t stack_bytes(const Library& library, const code::Type& record) {
  return (size_of(library, record.record) + kStackAlignment - 1) / kStackAlignment * kStackAlignment;
}

/// The stack that the formula's records take. Those that are fields of another lie inside it.
std::uint32_t stack_bytes_in(const Library& library, const Formula& formula) {
  std::uint32_t bytes = 0;
  for (const Formula& operand : formula.operands) {
    bytes += stack_bytes_in(library, operand);
    if (operand.type.kind == Kind::Record && formula.as<code::Record>() == nullptr)
      bytes += stack_bytes(library, operand.type);
  }
  return bytes;
}

}  // namespace

// Variables.

void FormulaWriter::define(const code::Variable& variable, const Formula& value) {
  if (value.type.kind == Kind::Record) {
    Contents& record = records_[variable.id] = contents(value);
    for (Contents::Piece& piece : record.pieces) piece.value = out_.snapshot(piece.value);
  } else if (is_sum(value.type)) {
    define(variable, lasting_sum(value));
  } else {
    Parts& values = values_[variable.id] = parts(value);
    for (Ref& part : values) part = out_.snapshot(part);
  }
}

void FormulaWriter::define_mutable(const code::Variable& variable, const Parts& initial) {
  for (const Ref part : initial) variables_[variable.id].push_back(out_.declare(part));
}

std::vector<Variable> FormulaWriter::variables_of(const code::Variable& variable) const {
  const auto found = variables_.find(variable.id);
  return found == variables_.end() ? std::vector<Variable>() : found->second;
}

Parts FormulaWriter::variable(const code::Variable& variable) {
  Parts current;
  for (const Variable part : variables_of(variable)) current.push_back(out_.read(part));
  return current.empty() ? values_.at(variable.id) : current;
}

// Indices and addresses.

Sum FormulaWriter::sum(const Formula& formula) {
  std::optional<Sum> whole = as_sum(formula);
  return whole ? std::move(*whole) : parts(formula)[0];
}

Sum FormulaWriter::lasting_sum(const Formula& formula) {
  const Sum whole = sum(formula);
  const bool may_change =
      std::ranges::any_of(whole.terms, [&](const auto& term) { return out_.may_change(term.first); });
  return may_change || whole.terms.size() > kMostTerms ? out_.snapshot(out_.integer(whole)) : whole;
}

std::optional<Sum> FormulaWriter::as_sum(const Formula& formula) {
  if (const auto* named = formula.as<code::Variable>())
    return sums_.contains(named->id) ? std::optional(sums_.at(named->id)) : std::nullopt;
  if (formula.is(Builtin::Null)) return 0;
  if (!is_sum(formula.type)) return std::nullopt;
  if (const auto* literal = formula.as<code::Literal>()) return integer_of(*literal);
  // The meta buffer holds the addresses of the inputs and the output, and then the parameters.
  const int inputs = static_cast<int>(kernel_.body->inputs.size());
  if (const auto* buffer = formula.as<code::Buffer>())
    return meta_word(buffer->position == code::Buffer::kOutput ? inputs : buffer->position);
  if (const auto* parameter = formula.as<code::Parameter>()) {
    const ParameterPlace& place = kernel_.parameters.at(parameter->position);
    return place.number ? Sum(*place.number) : meta_word(inputs + 1 + place.meta_slot);
  }
  return arithmetic_sum(formula);
}

std::optional<Sum> FormulaWriter::arithmetic_sum(const Formula& formula) {
  const std::vector<Formula>& operands = formula.operands;
  if (formula.is(Builtin::IndexProduct) || formula.is(Op::Mul)) return product(operands);
  // What each operand after the first is multiplied by.
  int factor = 1;
  if (formula.is(Builtin::Offset)) {
    factor = bit_width(formula.type.element) / 8;
    expect(factor > 0, "a pointer is moved by half a byte");
  } else if (formula.is(Op::Sub)) {
    factor = -1;
  } else if (!formula.is(Builtin::IndexSum) && !formula.is(Op::Add)) {
    return std::nullopt;
  }
  Sum total = sum(operands[0]);
  for (std::size_t i = 1; i < operands.size(); ++i) total = total + sum(operands[i]) * factor;
  return total;
}

Sum FormulaWriter::product(const std::vector<Formula>& factors) {
  Sum total = 1;
  for (const Formula& factor : factors) {
    const Sum next = sum(factor);
    if (next.as_number()) {
      total = total * *next.as_number();
    } else if (total.as_number()) {
      total = next * *total.as_number();
    } else {
      total = out_.apply("mul.int32", {out_.integer(total), out_.integer(next)});
    }
  }
  return total;
}

/// Engines turn a division by a number into a multiplication.
Ref FormulaWriter::index_quotient(const Formula& dividend, const Formula& divisor) {
  const Ref a = parts(dividend)[0];
  const Sum b = sum(divisor);
  const std::uint32_t number = b.as_number().value_or(0);
  if (std::has_single_bit(number)) return out_.apply("shift_right.uint32", {a, out_.integer(std::countr_zero(number))});
  const Ref nonzero = number != 0 ? out_.integer(b) : out_.apply("max.uint32", {out_.integer(b), out_.integer(1)});
  return out_.apply("quotient.uint32", {a, nonzero});
}

// Numbers and vectors.

Parts FormulaWriter::parts(const Formula& formula) {
  if (const std::optional<Sum> whole = as_sum(formula)) return {out_.integer(*whole)};
  return std::visit(
      code::Cases{[&](const code::Literal& literal) { return Parts{number_of(out_, literal)}; },
                  [&](const code::Variable& named) { return variable(named); },
                  [&](const code::Operation& applied) { return operation(formula, applied.op); },
                  [&](const code::Load&) { return load(formula); },
                  [&](const code::FoldLanes& lanes) { return Parts{fold(formula.operands[0], lanes.combine)}; },
                  [&](Builtin which) { return builtin(formula, which); },
                  [&](const code::Instance&) { return Parts{instance(formula)}; },
                  [](const auto&) -> Parts { bug("wasm has no value for a formula"); }},
      formula.head);
}

/// An operand that is a number goes with every part.
Parts FormulaWriter::each_part(const std::string& operation, const std::vector<Formula>& operands) {
  std::vector<Parts> values;
  for (const Formula& operand : operands) values.push_back(parts(operand));
  Parts results;
  for (std::size_t part = 0; part < values[0].size(); ++part) {
    std::vector<Ref> arguments;
    for (const Parts& value : values) arguments.push_back(value[part % value.size()]);
    results.push_back(out_.apply(operation, arguments));
  }
  return results;
}

Parts FormulaWriter::operation(const Formula& formula, Op op) {
  const std::vector<Formula>& operands = formula.operands;
  const Formula& last = operands.back();
  const auto named = [&](std::string_view name) { return operation_name(name, last.type); };
  if (op == Op::Cast || op == Op::BitCast) {
    Parts values = parts(last);
    for (Ref& part : values) part = convert(out_, op, last.type, formula.type.element, part);
    return values;
  }
  if ((op == Op::ShiftLeft || op == Op::ShiftRight) && last.is(Builtin::Splat))
    return each_part(named(text("{}_all", name_of(op))), {operands[0], last.operands[0]});
  if ((op == Op::Div || op == Op::Rem) && is_integer(last.type.element) && never_traps(last))
    return each_part(named(op == Op::Div ? "quotient" : "remainder"), operands);
  if (op == Op::Div && is_float(last.type.element)) {
    if (const auto reciprocal = exact_reciprocal(last)) return each_part(named("mul"), {operands[0], *reciprocal});
  }
  return each_part(named(name_of(op)), operands);
}

Parts FormulaWriter::load(const Formula& formula) {
  const Sum array = sum(formula.operands[0]);
  const Sum first = sum(formula.operands[1]);
  const DType storage = formula.operands[0].type.element;
  Parts loaded;
  for (int part = 0; part < part_count(formula.type); ++part)
    loaded.push_back(load_elements(out_, storage, formula.type.is_vector(), array, first + part * kLanes));
  return loaded;
}

/// In the order of `fold_lanes` in templates/cpu/vector.h, so that both backends round alike.
Ref FormulaWriter::fold(const Formula& vector, Op combine) {
  Parts rest = parts(vector);
  for (std::size_t half = rest.size() / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i)
      rest[i] = out_.apply(operation_name(name_of(combine), vector.type), {rest[i], rest[half + i]});
  }
  const DType element = vector.type.element;
  const std::string name = operation_name(name_of(combine), {element});
  const auto pair = [&](int first) {
    return out_.apply(name, {lane_of(out_, element, rest[0], first), lane_of(out_, element, rest[0], first + 1)});
  };
  return out_.apply(name, {pair(0), pair(2)});
}

Parts FormulaWriter::builtin(const Formula& formula, Builtin builtin) {
  const std::vector<Formula>& operands = formula.operands;
  const DType element = formula.type.element;
  const auto lane = [&](const Formula& number) { return as_lane(out_, element, parts(number)[0]); };
  switch (builtin) {
    case Builtin::IndexQuotient: return {index_quotient(operands[0], operands[1])};
    case Builtin::Gelu: return each_part(operation_name("gelu", formula.type), operands);
    case Builtin::Sigmoid: return each_part(operation_name("sigmoid", formula.type), operands);
    case Builtin::MultiplyAdd: return each_part(operation_name("multiply_add", formula.type), operands);
    case Builtin::Splat: return Parts(part_count(formula.type), out_.splat(lane(operands[0])));
    case Builtin::Vector: {
      Parts vectors;
      for (auto at = operands.begin(); at != operands.end(); at += kLanes)
        vectors.push_back(out_.vector_of({lane(at[0]), lane(at[1]), lane(at[2]), lane(at[3])}));
      return vectors;
    }
    case Builtin::Lane: {
      const std::optional<std::int32_t> which = sum(operands[1]).as_number();
      expect(which.has_value(), "wasm can only take a lane that is a number");
      return {lane_of(out_, element, parts(operands[0]).at(*which / kLanes), *which % kLanes)};
    }
    case Builtin::AddressOf: return {on_stack(operands[0])};
    default: bug("wasm lacks a builtin that was used");
  }
}

// Calls into the library.

Ref FormulaWriter::instance(const Formula& formula) {
  expect(formula.as<code::Instance>()->name == "slide_window" && formula.operands.size() == 7,
         "wasm cannot instantiate a template of the library");
  const auto size = [&](int position) { return *sum(formula.operands[position]).as_number(); };
  Linker& linker = out_.linker();
  const WindowSizes sizes = {size(0), size(1), size(2), size(3), size(4), size(5), size(6) != 0};
  return out_.integer(linker.pointer_to(write_slide_window(linker, sizes)));
}

Contents FormulaWriter::contents(const Formula& formula) {
  const Library& library = out_.linker().library();
  const code::Type& type = formula.type;
  if (type.kind == Kind::Record) {
    if (const auto* named = formula.as<code::Variable>()) return records_.at(named->id);
    NamedFields fields;
    for (const std::string_view name : formula.as<code::Record>()->fields)
      fields.emplace_back(name, contents(formula.operands[fields.size()]));
    return struct_of(library, type.record, fields);
  }
  if (type == code::kCallback) {
    const auto* lent = formula.as<code::Callback>();
    const Ref function = out_.integer(lent != nullptr ? callbacks_.at(lent->name) : 0);
    return struct_of(library, "AnyCallback",
                     {{"closure", number_field(FieldKind::Pointer, out_.argument(0))},
                      {"function", number_field(FieldKind::Pointer, function)}});
  }
  const Ref value = parts(formula)[0];
  if (type.kind != Kind::Number) return number_field(FieldKind::Pointer, value);
  if (type == code::kBool) return number_field(FieldKind::Bool, value);
  expect(type == code::kInt || type == code::kFloat, "no struct of the library has a field of this type");
  return number_field(type == code::kInt ? FieldKind::Int : FieldKind::Float, value);
}

Ref FormulaWriter::on_stack(const Formula& record) {
  const Contents whole = contents(record);
  const std::uint32_t bytes = stack_bytes(out_.linker().library(), record.type);
  expect(bytes <= frame_bytes_, "a record has an address only while a call's arguments are computed");
  frame_bytes_ -= bytes;
  store_contents(out_, frame_ + frame_bytes_, whole);
  return out_.integer(frame_ + frame_bytes_);
}

void FormulaWriter::invoke(const Formula& call) {
  const std::uint32_t bytes = stack_bytes_in(out_.linker().library(), call);
  const Ref frame = out_.integer(Sum(out_.ordered({ValueType::I32, {{Opcode::GlobalGet, kStackPointer}}})) - bytes);
  out_.effect({{Opcode::GlobalSet, kStackPointer}}, {frame});
  frame_ = frame;
  frame_bytes_ = bytes;
  std::vector<Ref> arguments;
  for (const Formula& operand : call.operands)
    arguments.push_back(operand.type.kind == Kind::Record ? on_stack(operand) : parts(operand)[0]);
  out_.invoke(call.as<code::Call>()->name, std::move(arguments));
  out_.effect({{Opcode::GlobalSet, kStackPointer}}, {out_.integer(frame_ + bytes)});
}

}  // namespace webkiln::wasm
