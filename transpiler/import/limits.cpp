#include "transpiler/import/limits.h"

#include "transpiler/ir/graph.h"
#include "transpiler/support/error.h"

namespace webkiln {

void check_tensor_limits(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    fail(Fault::Model, "a tensor of rank {} is past the limit of {} axes", shape.size(), kMaxRank);
  }
  double elements = 1;
  bool too_long = false;
  for (const Dim& extent : shape) {
    if (!extent.is_constant()) continue;
    if (extent.constant() < 0) fail(Fault::Model, "the shape {} has a negative extent", to_string(shape));
    elements *= static_cast<double>(extent.constant());
    too_long = too_long || extent.constant() > kMaxElements;
  }
  if (too_long || elements > kMaxElements) {
    fail(Fault::Model, "a tensor of shape {} is past the limit of {} elements", to_string(shape), kMaxElements);
  }
}

}  // namespace webkiln
