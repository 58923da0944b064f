#include "transpiler/interpreter/conversion.h"

#include <cmath>

#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/support/error.h"

namespace webkiln {

Tensor converted(const Tensor& tensor, DType type) {
  if (tensor.dtype() == type) return tensor;
  Tensor result(type, tensor.shape());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (is_float(type)) {
      result.set_float(i, tensor.float_at(i));
    } else {
      result.set_integer(i, tensor.integer_at(i));
    }
  }
  return result;
}

Tensor as_zeros_and_ones(const Tensor& bools) {
  return tensor_from(DType::Bool, bools.shape(), [bools](std::int64_t offset, std::span<std::byte> into) {
    bools.read(offset, into);
    for (std::byte& flag : into) flag = flag == std::byte{0} ? flag : std::byte{1};
  });
}

void require_fit(std::string_view option, std::string_view name, const Tensor& data, DType type) {
  if (is_float(type) || data.dtype() == type) return;
  const Tensor held = converted(data, type);
  for (std::int64_t i = 0; i < data.size(); ++i) {
    const double value = data.float_at(i);
    // A float of 2^63 saturates at an integer that rounds back to it.
    if (held.float_at(i) == value && (!is_float(data.dtype()) || std::abs(value) < 0x1p63)) continue;
    fail(Fault::Usage, "{} gives \"{}\" the value {}, which {} cannot hold", option, name, value, name_of(type));
  }
}

}  // namespace webkiln
