#pragma once

#include <cstdint>
#include <string_view>

namespace webkiln {

enum class DType : std::uint8_t {
  Bool,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Float32,
  Float64,
  // Only constants, and WebGPU's half-precision activations, are stored in these. Loading from one gives its
  // `compute_type`.
  Float16,
  BFloat16,
  Int4,  ///< Two to a byte, the first in the low half.
  UInt4,
};

/// The name that the bundle's API uses, such as "float32".
std::string_view name_of(DType type);
/// Bits that one stored element takes. A Bool takes 8.
int bit_width(DType type);
bool is_float(DType type);
/// True for integers of either sign; false for Bool.
bool is_integer(DType type);
bool is_unsigned(DType type);
DType compute_type(DType storage);
std::int64_t byte_size(DType type, std::int64_t elements);

}  // namespace webkiln
