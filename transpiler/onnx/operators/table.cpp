#include "transpiler/onnx/operators/table.h"

#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/hints.h"
#include "transpiler/onnx/operators/string_tensors.h"

namespace webkiln {
namespace {

OperatorSet all_families() {
  OperatorSet operators;
  for (const auto family : {
           activation_operators,
           arithmetic_operators,
           attention_operators,
           block_quantization_operators,
           cast_operators,
           control_flow_operators,
           convolution_operators,
           cumulative_operators,
           encoder_operators,
           feature_operators,
           flex_attention_operators,
           fused_attention_operators,
           gather_operators,
           generator_operators,
           grouped_attention_operators,
           linear_model_operators,
           movement_operators,
           normalization_operators,
           optimizer_operators,
           packing_operators,
           pooling_operators,
           product_operators,
           quantization_operators,
           random_operators,
           recurrent_operators,
           reduction_operators,
           resize_operators,
           sampling_operators,
           scatter_operators,
           selection_operators,
           sequence_operators,
           shape_operators,
           signal_operators,
           slicing_operators,
           stateful_operators,
           support_vector_operators,
           transcendental_operators,
           tree_operators,
       }) {
    Operators rows = family();
    for (Operator& row : rows) {
      allow_strings(row);
      row.lower = [lower = row.lower](Builder& b, const Call& call) {
        ignore_hints(call);
        return lower(b, call);
      };
    }
    operators.add(rows);
  }
  return operators;
}

}  // namespace

const OperatorSet& onnx_operators() {
  static const OperatorSet operators = all_families();
  return operators;
}

}  // namespace webkiln
