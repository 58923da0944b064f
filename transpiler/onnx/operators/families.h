#pragma once

#include "transpiler/import/operator_set.h"

// Each family's table ends the source file of the same name. table.cpp lists them all.

namespace webkiln {

// A row without a domain is in ai.onnx.
inline constexpr const char* kMicrosoftDomain = "com.microsoft";
inline constexpr const char* kClassicalDomain = "ai.onnx.ml";

Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators block_quantization_operators();
Operators cast_operators();
Operators control_flow_operators();
Operators convolution_operators();
Operators cumulative_operators();
Operators encoder_operators();
Operators feature_operators();
Operators flex_attention_operators();
Operators fused_attention_operators();
Operators gather_operators();
Operators generator_operators();
Operators grouped_attention_operators();
Operators linear_model_operators();
Operators movement_operators();
Operators normalization_operators();
Operators optimizer_operators();
Operators packing_operators();
Operators pooling_operators();
Operators product_operators();
Operators quantization_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators sampling_operators();
Operators scatter_operators();
Operators selection_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators slicing_operators();
Operators stateful_operators();
Operators support_vector_operators();
Operators transcendental_operators();
Operators tree_operators();

}  // namespace webkiln
