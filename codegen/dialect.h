#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// A legal type, as one number or as a vector of `Dialect::lanes`. Only Bool and 32-bit types make vectors.
struct ValueType {
  DType element = DType::Float32;
  bool is_vector = false;
};

/// How one language spells the scalar IR. Every operand it is given is a name or a literal, so no result needs
/// parentheses, and all operands of a vector operation are vectors.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Whether the numbers in index arithmetic are printed as they are. If not they are parameters, and layers that
  /// differ only in size share a kernel.
  [[nodiscard]] virtual bool bakes_numbers() const { return true; }

  /// A statement that defines a variable.
  [[nodiscard]] virtual std::string declare(const std::string& name, ValueType type, const std::string& value,
                                            bool is_mutable) const = 0;
  /// A loop's header, without its brace.
  [[nodiscard]] virtual std::string loop(const std::string& counter, const std::string& begin,
                                         const std::string& end) const = 0;
  /// Any legal Constant, and Int32 numbers. Safe as an operand, so a negative one is in parentheses.
  [[nodiscard]] virtual std::string literal(const Expr& constant) const = 0;
  /// Makes an Int32 of a sum of products of Int32s, which is spelled alike in every language.
  [[nodiscard]] virtual std::string index_sum(const std::string& sum) const { return sum; }
  /// The element at a flat offset, converted from the way that `source` is stored to `type`.
  [[nodiscard]] virtual std::string load(const std::string& operand, const ValueInfo& source, DType type,
                                         const std::string& offset) const = 0;
  /// Select, Cast, BitCast or any opcode after them. `from` is the type of the last operand.
  [[nodiscard]] virtual std::string operation(Op op, ValueType result, DType from,
                                              const std::vector<std::string>& operands) const = 0;
  /// a / b for Int32s, where neither is negative. With a zero divisor it gives anything, but does not trap.
  [[nodiscard]] virtual std::string index_quotient(const std::string& a, const std::string& b) const = 0;
  /// Whether it has a function `sigmoid` of Float32, which is quicker than the formula.
  [[nodiscard]] virtual bool has_sigmoid() const { return false; }

  // A dialect with one lane needs none of the rest.

  [[nodiscard]] virtual int lanes() const { return 1; }
  /// The same language with vectors of more lanes, if it has them. They may span several registers.
  [[nodiscard]] virtual const Dialect* widened() const { return nullptr; }
  /// Whether the registers are wider than `lanes()`, so that any arithmetic gains from `widened()`.
  [[nodiscard]] virtual bool has_wide_registers() const { return false; }
  /// False for an operation that must be applied lane by lane.
  [[nodiscard]] virtual bool has_vector_form(Op /*op*/, DType /*from*/) const { return true; }
  /// Whether one thread should sum a row several lanes at a time.
  [[nodiscard]] virtual bool vectorizes_reductions() const { return false; }
  /// A vector of one number for all lanes, or of one for each.
  [[nodiscard]] virtual std::string make_vector(DType element, const std::vector<std::string>& numbers) const;
  [[nodiscard]] virtual std::string lane_of(const std::string& vector, DType element, int lane) const;
  /// Joins the lanes of a Float32 vector with Add, Mul, Min or Max.
  [[nodiscard]] virtual std::string fold_lanes(Op combine, const std::string& vector) const;
  /// Consecutive elements from `offset`, which `is_aligned` says is a multiple of the lanes. Giving nothing has them
  /// loaded one by one.
  [[nodiscard]] virtual std::optional<std::string> load_vector(const std::string& operand, const ValueInfo& source,
                                                               DType type, const std::string& offset,
                                                               bool is_aligned) const;
};

/// The operator that C and the languages after it spell `op` with, or an empty string. `from` tells logic from bits.
std::string_view c_operator(Op op, DType from);
/// The shortest text that reads back as this finite number of `type`. It always has a point or an exponent.
std::string float_digits(double value, DType type);

}  // namespace webkiln
