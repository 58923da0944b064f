#include "transpiler/onnx/operators/attributes.h"

#include "transpiler/onnx/element_type.h"

namespace webkiln {

DType type_attribute(const Call& call, std::string_view attribute, std::optional<DType> fallback) {
  // Several operators write "not given" as the code 0.
  return fallback && call.integer(attribute, 0) == 0 ? *fallback : dtype_from_code(call.integer(attribute));
}

std::optional<std::vector<Dim>> list_argument(Builder& b, const Call& call, std::string_view attribute,
                                              std::size_t position, Interval range) {
  if (call.has_input(position))
    return list_input(b, call, position, range, attribute == "axes" ? kMaxRank : kMaxListLength);
  if (!call.has(attribute)) return std::nullopt;
  const Integers list = call.integers(attribute);
  for (const std::int64_t entry : list) {
    const bool too_low = entry < range.low && range.low != -Interval::kUnbounded;
    if (too_low || (entry > range.high && range.high != Interval::kUnbounded)) {
      refuse("{} is out of range in {} = {}: it must be at {} {}", entry, attribute, to_string(shape_of(list)),
             too_low ? "least" : "most", too_low ? range.low : range.high);
    }
  }
  return shape_of(list);
}

std::vector<Dim> required_list(Builder& b, const Call& call, std::string_view attribute, std::size_t position,
                               Interval range) {
  auto list = list_argument(b, call, attribute, position, range);
  if (!list) refuse("\"{}\" is missing: it is neither input {} nor an attribute", attribute, position);
  return *std::move(list);
}

std::optional<std::vector<Dim>> axes_argument(Builder& b, const Call& call, std::size_t position, int rank) {
  const auto axes = list_argument(b, call, "axes", position, {.low = -rank, .high = rank - 1});
  return axes ? std::optional(normalize_axes(*axes, rank)) : std::nullopt;
}

}  // namespace webkiln
