#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codegen/wasm/linker.h"
#include "codegen/wasm/value_graph.h"

namespace webkiln::wasm {

/// An index or an address, as a number plus multiples of values. It wraps, as an i32 does. Keeping it in this form for
/// as long as possible lets its number go into a load's offset, and its outer terms out of a loop.
struct Sum {
  Sum() = default;
  // NOLINTBEGIN(google-explicit-constructor): sums read as arithmetic
  Sum(std::int64_t value) : number(static_cast<std::uint64_t>(value)) {}
  Sum(Ref value) : terms{{value, 1}} {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] std::optional<std::int32_t> as_number() const;

  /// Only the low 32 bits of these count, but the rest keep halving exact.
  std::map<Ref, std::uint64_t> terms;
  std::uint64_t number = 0;
};

Sum operator+(Sum a, const Sum& b);
Sum operator*(Sum a, std::int64_t factor);
inline Sum operator-(const Sum& a, const Sum& b) { return a + b * -1; }

/// Builds one function from arithmetic, accesses to memory and counted loops. It returns nothing.
///
/// Values are numbered, and ordered, as they are made. So that every build of webkiln writes the same bytes, never make
/// two in the arguments of one call, whose order C++ leaves open. A list in braces has an order.
class Assembler : public ValueGraph {
 public:
  Assembler(Linker& linker, std::size_t integer_arguments);

  [[nodiscard]] Linker& linker() const { return linker_; }

  Ref integer(const Sum& sum);
  /// Of sixteen bytes.
  Ref vector_constant(const std::string& bytes);
  /// Applies a function of templates/cpu/wasm_operations.cpp: a copy of its code, or a call if that branches.
  Ref apply(std::string_view operation, const std::vector<Ref>& arguments);
  /// Calls a function of the library for its effect.
  void invoke(std::string_view function, std::vector<Ref> arguments);

  Ref load(ValueType type, Opcode opcode, const Sum& address);
  /// For memory that is always there, and does not change while the function runs.
  Ref load_invariant(const Sum& address);
  /// `lane` is for the opcodes that have one.
  void store(Opcode opcode, const Sum& address, Ref value, std::optional<int> lane = std::nullopt);

  /// Of 32-bit numbers.
  Ref splat(Ref number);
  Ref vector_of(const std::vector<Ref>& numbers);

  /// Counts from `begin` while below `end`. `changed` are the outer variables that the body assigns.
  void count(const Sum& begin, const Sum& end, int step, std::vector<Variable> changed,
             const std::function<void(const Sum& counter)>& body);

  /// Hands the function to the linker, and gives its index.
  std::uint32_t finish();

 private:
  std::pair<Ref, std::uint32_t> base_and_offset(Sum address);
  Computation copy_of(const Function& function, const std::vector<Ref>& arguments);
  [[nodiscard]] const Function& checked(std::string_view function, const std::vector<Ref>& arguments) const;
  [[nodiscard]] std::optional<std::string> bytes_of(Ref number) const;
  [[nodiscard]] std::optional<Computation> as_vector_load(Ref number, Opcode opcode) const;

  Linker& linker_;
};

}  // namespace webkiln::wasm
