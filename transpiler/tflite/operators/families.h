#pragma once

#include <string>
#include <vector>

#include "transpiler/import/operator_set.h"

// Each family's table ends the source file of the same name.
//
// A lowering works on floats, and quantized.cpp stands between it and any quantised tensor. There, a tensor's *steps*
// are its codes less their zero point, as floats.

namespace webkiln::tflite {

/// What a lowering takes and gives in place of quantised tensors.
enum class Takes : std::uint8_t {
  /// The numbers that the codes stand for.
  Reals,
  /// Steps, if all the tensors have one coding, and otherwise reals. The lowering gives whole numbers for whole ones.
  SameSteps,
  /// Steps, if `is_in_steps`, and otherwise reals. The lowering gives the output's steps, which are then rounded.
  OwnSteps,
  /// The codes themselves.
  Codes,
};

struct Row {
  std::string type;
  Lowering lower;
  Takes takes = Takes::Reals;
};
using Rows = std::vector<Row>;

Rows detection_operators();
Rows elementwise_operators();
Rows image_operators();
Rows mediapipe_operators();
Rows movement_operators();
Rows product_operators();
Rows recurrent_operators();
Rows selection_operators();
Rows signal_operators();

}  // namespace webkiln::tflite
