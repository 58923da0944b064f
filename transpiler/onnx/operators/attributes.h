#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "transpiler/import/arguments.h"

// ONNX's ways to write types and lists.

namespace webkiln {

/// An attribute that holds one of ONNX's element type codes.
DType type_attribute(const Call& call, std::string_view attribute, std::optional<DType> fallback = {});

/// A list of integers that older opsets give as an attribute and newer ones as an input; nothing if it is neither.
std::optional<std::vector<Dim>> list_argument(Builder& b, const Call& call, std::string_view attribute,
                                              std::size_t position, Interval range = {});
std::vector<Dim> required_list(Builder& b, const Call& call, std::string_view attribute, std::size_t position,
                               Interval range = {});
/// A `list_argument` of axes, counted from the front. They are symbols where they arrive at run time.
std::optional<std::vector<Dim>> axes_argument(Builder& b, const Call& call, std::size_t position, int rank);

}  // namespace webkiln
