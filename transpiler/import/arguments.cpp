#include "transpiler/import/arguments.h"

#include "transpiler/builder/elementwise.h"

namespace webkiln {
namespace {

std::string input_name(std::size_t position) { return text("input {}", position); }

}  // namespace

int axis_of(const Call& call, int rank, std::optional<std::int64_t> fallback) {
  return normalize_axis(call.integer("axis", fallback), rank);
}

Value typed_input(const Builder& b, const Call& call, std::size_t position, Elements elements) {
  return require_type(b, call.input(position), elements, call.inputs.size() == 1 ? "the input" : input_name(position));
}

Value float_input(const Builder& b, const Call& call, std::size_t position) {
  return typed_input(b, call, position, Elements::Floats);
}

Value ranked_input(const Builder& b, const Call& call, std::size_t position, int rank, Elements elements) {
  return ranked_input(b, call, position, rank, rank, elements);
}

Value ranked_input(const Builder& b, const Call& call, std::size_t position, int least_rank, int most_rank,
                   Elements elements) {
  return require_rank(b, typed_input(b, call, position, elements), least_rank, most_rank, input_name(position));
}

Value shaped_input(Builder& b, const Call& call, std::size_t position, const Shape& shape, std::string_view name,
                   Elements elements) {
  return require_shape(b, ranked_input(b, call, position, static_cast<int>(shape.size()), elements), shape, name);
}

Dim integer_input(Builder& b, const Call& call, std::size_t position, Interval range) {
  return b.dims_of(filled(b, {}, cast(DType::Int64, scalar_input(b, call, position))), range).front();
}

Expr scalar_input(Builder& b, const Call& call, std::size_t position) {
  return only_element(b, call.input(position), input_name(position));
}

std::vector<Dim> list_input(Builder& b, const Call& call, std::size_t position, Interval range, std::int64_t longest) {
  const Value value = call.input(position);
  const Dim length = element_count(b.shape(value));
  if (is_float(b.type(value))) refuse("input {} must hold integers, not {}", position, name_of(b.type(value)));
  if (!length.is_constant()) {
    refuse("input {} is a list of length {}, which must be known at compile time; pin it with --shape or --dim",
           position, to_string(length));
  }
  if (length.constant() > longest) {
    refuse("input {} is a list of length {}, past the limit of {}", position, length.constant(), longest);
  }
  return b.dims_of(value, range);
}

Integers constant_list(Builder& b, const Call& call, std::size_t position) {
  const auto list = static_shape(list_input(b, call, position));
  if (!list) refuse("input {} must be known at compile time; if it is an input of the model, pass --const", position);
  return *list;
}

int axis_input(Builder& b, const Call& call, std::size_t position, int rank) {
  const Integers axes = constant_list(b, call, position);
  if (axes.size() != 1) refuse("input {} must hold one axis, but holds {}", position, axes.size());
  return normalize_axis(axes[0], rank);
}

std::vector<Dim> axes_input(Builder& b, const Call& call, std::size_t position, int rank) {
  // Each axis that data chooses is compared with every other, so a long list of them would take minutes.
  return normalize_axes(list_input(b, call, position, {.low = -rank, .high = rank - 1}, kMaxRank), rank);
}

}  // namespace webkiln
