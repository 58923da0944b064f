#include "codegen/statements/printer.h"

#include "codegen/text_template.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln::code {
namespace {

/// Whether some language spells it with an operator on the outside.
bool may_be_split(const Formula& formula) {
  if (const auto* builtin = formula.as<Builtin>()) {
    return *builtin != Builtin::Splat && *builtin != Builtin::Lane && *builtin != Builtin::Sigmoid &&
           *builtin != Builtin::Gelu && *builtin != Builtin::MultiplyAdd;
  }
  return formula.as<Operation>() != nullptr || formula.as<Load>() != nullptr || formula.as<FoldLanes>() != nullptr;
}

}  // namespace

std::string Printer::print(const Function& function) const { return braced(signature(function), print(function.body)); }

std::string Printer::print(const Block& block) const {
  const Cases lines_of = {
      [&](const Let& let) {
        return text("{} = {};\n", declaration(let.variable.name, let.value.type, let.is_mutable), print(let.value));
      },
      [&](const Assign& assign) { return spell_assignment(assign); },
      [&](const Store& store) { return spell_store(store) + "\n"; },
      [&](const Loop& loop) { return spell_loop(loop); },
      [&](const If& choice) { return spell_if(choice); },
      [&](const Invoke& invoke) { return print(invoke.call) + ";\n"; },
      [&](const Return& exit) { return text("return{};\n", exit.value ? " " + print(*exit.value) : ""); }};
  std::string lines;
  for (const Statement& statement : block) lines += std::visit(lines_of, statement.form);
  return lines;
}

std::string Printer::print(const Formula& formula) const {
  return std::visit(
      Cases{[&](const Literal& literal) { return spell_literal(literal); },
            [](const Variable& variable) { return variable.name; },
            [](const Parameter& parameter) { return parameter_mark(parameter.position); },
            [](const Buffer& buffer) { return buffer_name(buffer); },
            [&](const Operation& operation) { return spell_operation(formula, operation.op); },
            [&](const Load&) { return spell_load(formula); },
            [&](const FoldLanes& fold) { return spell_fold(formula.operands[0], fold.combine); },
            [&](Builtin builtin) { return spell_builtin(formula, builtin); },
            [&](const Record&) { return spell_record(formula); },
            [](const Callback& callback) { return callback.name; },
            [&](const Instance& instance) { return text("{}<{}>", instance.name, list(formula.operands)); },
            [&](const Call& call) { return spell_call(call.name, formula.operands); }},
      formula.head);
}

std::string Printer::operand(const Formula& formula) const {
  return may_be_split(formula) ? "(" + print(formula) + ")" : print(formula);
}

std::string Printer::list(const std::vector<Formula>& formulas) const {
  std::vector<std::string> parts;
  for (const Formula& formula : formulas) parts.push_back(print(formula));
  return join(parts, ", ");
}

std::string Printer::spell_call(std::string_view function, const std::vector<Formula>& arguments) const {
  return text("{}({})", function, list(arguments));
}

std::string Printer::spell_operator(std::string_view symbol, const std::vector<Formula>& operands) const {
  if (operands.size() == 1) return text("{}{}", symbol, operand(operands[0]));
  return text("{} {} {}", operand(operands[0]), symbol, operand(operands[1]));
}

std::string Printer::spell_select(const std::vector<Formula>& operands) const {
  return text("{} ? {} : {}", operand(operands[0]), operand(operands[1]), operand(operands[2]));
}

std::string Printer::spell_assignment(const Assign& assign) const {
  const auto& [target, value] = assign;
  if (adds_in_place() && (value.is(Op::Add) || value.is(Builtin::Offset))) {
    const auto* augend = value.operands[0].as<Variable>();
    if (augend != nullptr && augend->id == target.as<Variable>()->id)
      return text("{} += {};\n", print(target), print(value.operands[1]));
  }
  return text("{} = {};\n", print(target), print(value));
}

std::string Printer::spell_loop(const Loop& loop) const {
  const std::string& counter = loop.counter.name;
  return braced(text("for ({0} = {1}; {2} < {3}; {2}{4})", declaration(counter, kInt, true), print(loop.begin), counter,
                     operand(loop.end), loop.step == 1 ? "++" : text(" += {}", loop.step)),
                print(loop.body));
}

std::string Printer::spell_if(const If& choice) const {
  std::string lines = braced(text("if ({})", print(choice.condition)), print(choice.then));
  return choice.otherwise.empty() ? lines : lines + braced("else", print(choice.otherwise));
}

std::string Printer::spell_builtin(const Formula& formula, Builtin builtin) const {
  if (builtin == Builtin::Lane) return text("{}[{}]", operand(formula.operands[0]), print(formula.operands[1]));
  expect(builtin == Builtin::IndexSum || builtin == Builtin::IndexProduct, "a language lacks a builtin that was used");
  std::vector<std::string> parts;
  for (const Formula& part : formula.operands)
    parts.push_back(part.is(Builtin::IndexProduct) ? print(part) : operand(part));
  return join(parts, builtin == Builtin::IndexSum ? " + " : " * ");
}

std::string Printer::spell_fold(const Formula& vector, Op combine) const {
  Formula total = lane_of(vector, literal(0));
  for (int lane = 1; lane < vector.type.lanes; ++lane) total = combined(combine, total, lane_of(vector, literal(lane)));
  return print(total);
}

std::string Printer::spell_record(const Formula& /*record*/) const { bug("this language has no records"); }

std::string buffer_name(const Buffer& buffer) {
  return buffer.position == Buffer::kOutput ? "result" : text("input{}", buffer.position);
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

std::string signed_operand(const std::string& digits) { return digits.starts_with('-') ? "(" + digits + ")" : digits; }

}  // namespace webkiln::code
