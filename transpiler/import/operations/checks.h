#pragma once

#include <cstdint>
#include <string_view>

#include "transpiler/builder/builder.h"

// What an operation asks of its operands. The IR only asserts such things, and a failed assertion is reported as a bug
// in webkiln. So whatever comes from a model passes these first. Each throws a model Error that calls the value `what`.

namespace webkiln {

/// A set of element types.
enum class Elements : std::uint8_t {
  Any,
  Floats,
  Integers,
  Numbers,  ///< Floats or integers.
  Bits,     ///< Integers or bools.
  Bools,
};

// These give `value` back.
Value require_type(const Builder& b, Value value, Elements elements, std::string_view what = "the input");
Value require_rank(const Builder& b, Value value, int least, int most, std::string_view what = "the input");
/// Dynamic extents are compared at run time.
Value require_shape(Builder& b, Value value, const Shape& shape, std::string_view what);

/// The element of a value that must hold exactly one.
Expr only_element(Builder& b, Value value, std::string_view what);

}  // namespace webkiln
