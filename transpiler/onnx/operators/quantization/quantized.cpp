#include "transpiler/onnx/operators/quantization/quantized.h"

namespace webkiln {

Quantized quantized_input(const Call& call, std::size_t position) {
  return {call.input(position), call.input(position + 1), call.optional_input(position + 2)};
}

Operand quantize(Builder& b, const Call& call, Value source, std::size_t position, DType type,
                 const Granularity& granularity, DType precision) {
  if (call.has_input(position + 1)) type = call.input_type(position + 1);
  return {quantize(b, source, call.input(position), call.optional_input(position + 1), type, granularity, precision),
          type};
}

}  // namespace webkiln
