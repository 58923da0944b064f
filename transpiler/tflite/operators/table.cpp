#include "transpiler/tflite/operators/table.h"

#include "transpiler/tflite/operators/families.h"
#include "transpiler/tflite/operators/quantized.h"
#include "transpiler/tflite/operators/signal.h"
#include "transpiler/tflite/schema.h"

namespace webkiln::tflite {

OperatorSet tflite_operators() {
  OperatorSet operators;
  for (const auto family :
       {detection_operators, elementwise_operators, image_operators, mediapipe_operators, movement_operators,
        product_operators, recurrent_operators, selection_operators, signal_operators}) {
    for (Row row : family()) {
      if (row.takes == Takes::SameSteps && family == movement_operators) row.lower = on_both_parts(row.lower);
      operators.add({{row.type, with_quantization(row), kDomain}});
    }
  }
  return operators;
}

}  // namespace webkiln::tflite
