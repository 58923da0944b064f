#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "transpiler/builder/builder.h"
#include "transpiler/import/refuse.h"

namespace webkiln {

/// What flows along an edge of a model. An optional that holds something is just that thing.
struct Operand {
  enum class Kind : std::uint8_t {
    Absent,  ///< An omitted input, or an optional that holds nothing.
    Tensor,
    Sequence,  ///< Of a length known now: `items`.
    Stack,     ///< A sequence of a length known only at run time: the slices of `value` along its first axis.
  };

  Operand() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): most lowerings return a plain Value
  Operand(Value value, std::optional<DType> type = std::nullopt) : kind(Kind::Tensor), value(value), type(type) {}
  static Operand sequence(std::vector<Operand> items);

  Kind kind = Kind::Absent;
  Value value;
  /// The element type as the model sees it: Float16, say, for a value that is computed in Float32. Every input has
  /// one. A result that leaves it out takes that of the first input which is computed in the same type.
  std::optional<DType> type;
  std::vector<Operand> items;
  /// What a Cast to Float32 gives, where that is cheaper to compute than these integers are.
  std::optional<Value> as_float;
  /// For quantised codes, the Float32 value that they were made from by adding their zero point.
  std::optional<Value> steps;
};

/// The outputs of an operator, in order. Those that the model does not name are dropped.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor): a lowering returns whichever is handiest
  Results(Value value) : operands{value} {}
  Results(Operand operand) : operands{std::move(operand)} {}
  Results(std::initializer_list<Operand> operands) : operands(operands) {}
  Results(std::vector<Operand> operands) : operands(std::move(operands)) {}
  Results(const std::vector<Value>& values) : operands(values.begin(), values.end()) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Operand> operands;
};

/// A graph attribute, such as the body of a Loop.
struct Subgraph {
  std::size_t input_count = 0;
  std::size_t output_count = 0;
  /// Appends the graph's nodes to the builder, wherever it now is, and returns its outputs. It may be called any number
  /// of times while the node is being lowered.
  std::function<std::vector<Operand>(const std::vector<Operand>& inputs)> build;
};

using Integers = std::vector<std::int64_t>;
using Attribute = std::variant<std::int64_t, double, std::string, Integers, std::vector<double>,
                               std::vector<std::string>, Tensor, Subgraph>;

/// One use of an operator, free of any file format. Its accessors throw a model Error for what is missing or mistyped.
///
/// The accessors also note what they hand out, since whatever a lowering leaves unread refuses the compile. Asking
/// only whether something is there does not read it.
struct Call {
  std::string name;
  /// The set of operators that `type` belongs to. It may be empty.
  std::string domain;
  std::string type;
  /// Which edition of the operator's definition the model follows, in a format that has several.
  std::int64_t version = 1;
  std::vector<Operand> inputs;
  /// For each output, whether the model names it.
  std::vector<bool> outputs{true};
  std::map<std::string, Attribute, std::less<>> attributes;
  mutable std::set<std::size_t> inputs_read;
  mutable std::set<std::string, std::less<>> attributes_read;

  // For what the call's other arguments leave without effect, such as a cubic coefficient in a linear resize.
  void ignore(std::initializer_list<std::string_view> names) const;
  void ignore_inputs(std::initializer_list<std::size_t> positions) const;
  /// Counts as read what has been read of a changed copy.
  void adopt_reads(const Call& copy) const;

  [[nodiscard]] bool has_input(std::size_t position) const;
  /// An input of any kind; Absent past the last.
  [[nodiscard]] Operand operand(std::size_t position) const;
  /// The inputs from `first` on, of any kind.
  [[nodiscard]] std::vector<Operand> operands(std::size_t first = 0) const;
  /// An input that must be a tensor.
  [[nodiscard]] Value input(std::size_t position) const;
  [[nodiscard]] std::optional<Value> optional_input(std::size_t position) const;
  /// The element type of a tensor input, as the model sees it.
  [[nodiscard]] DType input_type(std::size_t position) const;
  /// Every input, of which there must be at least one.
  [[nodiscard]] std::vector<Value> all_inputs() const;
  [[nodiscard]] bool wants_output(std::size_t position) const { return position < outputs.size() && outputs[position]; }

  /// An attribute of any kind, or null if it is left out.
  [[nodiscard]] const Attribute* find(std::string_view attribute) const;
  /// Reads them all, for a lowering that hands them on.
  [[nodiscard]] const decltype(attributes)& all_attributes() const;

  // An attribute without a fallback is required.
  [[nodiscard]] bool has(std::string_view attribute) const { return attributes.contains(attribute); }
  [[nodiscard]] std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] bool flag(std::string_view attribute, bool fallback = false) const;
  [[nodiscard]] double real(std::string_view attribute, std::optional<double> fallback = {}) const;
  [[nodiscard]] std::string string(std::string_view attribute) const;
  [[nodiscard]] std::string string(std::string_view attribute, std::string_view fallback) const;
  /// A string that must be one of `choices`. The first is the fallback.
  [[nodiscard]] std::string choice(std::string_view attribute, const std::vector<std::string_view>& choices) const;
  [[nodiscard]] Integers integers(std::string_view attribute) const;
  [[nodiscard]] Integers integers(std::string_view attribute, const Integers& fallback) const;
  /// Empty when the attribute is left out, as is `strings`.
  [[nodiscard]] std::vector<double> reals(std::string_view attribute) const;
  [[nodiscard]] std::vector<std::string> strings(std::string_view attribute) const;
  [[nodiscard]] const Tensor& tensor(std::string_view attribute) const;
  [[nodiscard]] const Subgraph& subgraph(std::string_view attribute) const;
};

}  // namespace webkiln
