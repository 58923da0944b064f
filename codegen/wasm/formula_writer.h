#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/kernel.h"
#include "codegen/wasm/records.h"

namespace webkiln::wasm {

/// One value for a number or a pointer, and one for every four lanes of a vector.
using Parts = std::vector<Ref>;

/// What a kernel's callbacks are lent as, by name.
using CallbackPointers = std::map<std::string, std::uint32_t>;

/// Computes the formulas of one function, whose first argument is the kernel's meta buffer.
class FormulaWriter {
 public:
  FormulaWriter(Assembler& out, const Kernel& kernel, const CallbackPointers& callbacks)
      : out_(out), kernel_(kernel), callbacks_(callbacks) {}

  Parts parts(const code::Formula& formula);
  /// Of an Int32 or a pointer.
  Sum sum(const code::Formula& formula);
  /// The same, but later assignments do not change it.
  Sum lasting_sum(const code::Formula& formula);
  Contents contents(const code::Formula& formula);
  /// Makes a Call, with its records on the stack.
  void invoke(const code::Formula& call);

  // What the statements' variables stand for. One that is never assigned needs no variable in wasm.

  void define(const code::Variable& variable, const code::Formula& value);
  void define(const code::Variable& variable, Sum value) { sums_[variable.id] = std::move(value); }
  void define_mutable(const code::Variable& variable, const Parts& initial);
  /// One for each part. None if it is not mutable, or not yet defined.
  [[nodiscard]] std::vector<Variable> variables_of(const code::Variable& variable) const;

 private:
  std::optional<Sum> as_sum(const code::Formula& formula);
  std::optional<Sum> arithmetic_sum(const code::Formula& formula);
  Sum product(const std::vector<code::Formula>& factors);
  Ref meta_word(int position) { return out_.load_invariant(Sum(out_.argument(0)) + 4 * position); }
  Parts variable(const code::Variable& variable);
  Parts each_part(const std::string& operation, const std::vector<code::Formula>& operands);
  Parts operation(const code::Formula& formula, Op op);
  Parts load(const code::Formula& formula);
  Ref fold(const code::Formula& vector, Op combine);
  Parts builtin(const code::Formula& formula, code::Builtin builtin);
  Ref index_quotient(const code::Formula& dividend, const code::Formula& divisor);
  Ref instance(const code::Formula& formula);
  Ref on_stack(const code::Formula& record);

  Assembler& out_;
  const Kernel& kernel_;
  const CallbackPointers& callbacks_;
  std::map<int, Sum> sums_;
  std::map<int, Parts> values_;
  std::map<int, Contents> records_;
  std::map<int, std::vector<Variable>> variables_;
  /// While a call's arguments are computed: the room that is left for its records.
  Sum frame_;
  std::uint32_t frame_bytes_ = 0;
};

}  // namespace webkiln::wasm
