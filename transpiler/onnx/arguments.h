#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "transpiler/onnx/call.h"

// Reading and checking what operators commonly take.

namespace webkiln {

/// An axis in [-rank, rank), counted from the front.
int normalize_axis(std::int64_t axis, int rank);
/// The "axis" attribute, normalised for a tensor of that rank.
int axis_of(const Call& call, int rank, std::optional<std::int64_t> fallback = {});

/// A tensor input that must have this rank, or a rank in this range.
Value ranked_input(const Builder& b, const Call& call, std::size_t position, int rank);
Value ranked_input(const Builder& b, const Call& call, std::size_t position, int least_rank, int most_rank);
/// A tensor input that must have this shape. `name` is what messages call it.
Value shaped_input(Builder& b, const Call& call, std::size_t position, const Shape& shape, std::string_view name);
/// The integer of an input that holds exactly one, read at run time if need be.
Dim integer_input(Builder& b, const Call& call, std::size_t position, Interval range = {});
/// The element of an input that holds exactly one.
Expr scalar_input(Builder& b, const Call& call, std::size_t position);

/// A list of integers that older opsets give as an attribute and newer ones as an input; nothing if it is neither.
std::optional<std::vector<Dim>> list_argument(Builder& b, const Call& call, std::string_view attribute,
                                              std::size_t position, Interval range = {});
std::vector<Dim> required_list(Builder& b, const Call& call, std::string_view attribute, std::size_t position,
                               Interval range = {});
/// A `list_argument` of axes, counted from the front. They are symbols where they arrive at run time.
std::optional<std::vector<Dim>> axes_argument(Builder& b, const Call& call, std::size_t position, int rank);
/// 1 if `axis` is among `axes`, else 0.
Dim lists(const std::vector<Dim>& axes, int axis);
Shape without_axes(Builder& b, const Shape& shape, const std::vector<Dim>& axes);

/// A new symbol that is bound to `dim` at run time. An extent that picks among many cases, because axes or codes
/// arrive as data, would otherwise multiply out in every shape and index that follows.
Dim opaque(Builder& b, const Dim& dim, Interval range = {});
Shape opaque_extents(Builder& b, Shape shape);

}  // namespace webkiln
