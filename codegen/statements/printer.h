#pragma once

#include <string>
#include <vector>

#include "codegen/statements/statement.h"

namespace webkiln::code {

/// Spells statements in a language with C's braces and operators; each language supplies the rest. It decides nothing
/// about what is computed or where. A Parameter comes out as its mark, and a Buffer as `input0`, `input1`… or `result`.
class Printer {
 public:
  virtual ~Printer() = default;

  /// These two give whole lines.
  [[nodiscard]] std::string print(const Function& function) const;
  [[nodiscard]] std::string print(const Block& block) const;
  [[nodiscard]] std::string print(const Formula& formula) const;

  /// What comes before the function's opening brace.
  [[nodiscard]] virtual std::string signature(const Function& function) const = 0;

 protected:
  /// The formula, in parentheses if an operator beside it could split it.
  [[nodiscard]] std::string operand(const Formula& formula) const;
  [[nodiscard]] std::string list(const std::vector<Formula>& formulas) const;
  [[nodiscard]] std::string spell_call(std::string_view function, const std::vector<Formula>& arguments) const;
  /// An operator before one operand, or between two.
  [[nodiscard]] std::string spell_operator(std::string_view symbol, const std::vector<Formula>& operands) const;
  [[nodiscard]] std::string spell_select(const std::vector<Formula>& operands) const;

  /// What comes before the `=` that defines a variable.
  [[nodiscard]] virtual std::string declaration(const std::string& name, Type type, bool is_mutable) const = 0;
  /// Whether `a += b` means what Add does.
  [[nodiscard]] virtual bool adds_in_place() const { return true; }
  /// The statement, with its semicolon.
  [[nodiscard]] virtual std::string spell_store(const Store& store) const = 0;
  /// Safe as an operand, so a negative one is in parentheses.
  [[nodiscard]] virtual std::string spell_literal(const Literal& literal) const = 0;
  [[nodiscard]] virtual std::string spell_load(const Formula& load) const = 0;
  [[nodiscard]] virtual std::string spell_operation(const Formula& formula, Op op) const = 0;
  /// This one knows index sums and products, and lanes. Any other that a language leaves to it is a bug.
  [[nodiscard]] virtual std::string spell_builtin(const Formula& formula, Builtin builtin) const;
  /// This one goes from the first lane to the last.
  [[nodiscard]] virtual std::string spell_fold(const Formula& vector, Op combine) const;
  /// Only a language that has a kernel library needs it.
  [[nodiscard]] virtual std::string spell_record(const Formula& record) const;

 private:
  [[nodiscard]] std::string spell_assignment(const Assign& assign) const;
  [[nodiscard]] std::string spell_loop(const Loop& loop) const;
  [[nodiscard]] std::string spell_if(const If& choice) const;
};

/// What the text calls a buffer.
std::string buffer_name(const Buffer& buffer);
/// The operator that C and the languages after it spell `op` with, or an empty string. `from` tells logic from bits.
std::string_view c_operator(Op op, DType from);
/// The shortest text that reads back as this finite number of `type`. It always has a point or an exponent.
std::string float_digits(double value, DType type);
/// A number's digits, in parentheses if they have a sign.
std::string signed_operand(const std::string& digits);

}  // namespace webkiln::code
