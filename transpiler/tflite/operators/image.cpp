#include "transpiler/builder/elementwise.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/import/operations/pooling.h"
#include "transpiler/tensorflow/table.h"
#include "transpiler/tflite/operators/families.h"
#include "transpiler/tflite/operators/quantized.h"
#include "transpiler/tflite/operators/windows.h"

namespace webkiln::tflite {
namespace {

using tensorflow::borrowed;

Pool pool_over(Builder& b, const Call& call, Value image) {
  const Shape sizes{call.integer("size_y"), call.integer("size_x")};
  return {b, image, slides_of(b, call, part(b.shape(image), 2), sizes)};
}

Results lower_max_pool(Builder& b, const Call& call) {
  return channels_last(b, pool_over(b, call, image_input(b, call, 0)).maximum());
}

Results lower_average_pool(Builder& b, const Call& call) {
  const Value means = channels_last(b, pool_over(b, call, image_input(b, call, 0)).average());
  const std::optional<Coding> coding = shared_coding(call);
  if (!coding) return means;
  // The mean of the codes is rounded away from zero. The margin is for a GPU, whose division may miss a tie.
  const double half = 0.5 + 0.25 / static_cast<double>(call.integer("size_y") * call.integer("size_x"));
  return elementwise(b, means, [&](const Expr& steps) {
    const Expr code = steps + coding->zero_point();
    return select(less(code, 0.0), ceil(code - half), floor(code + half)) - coding->zero_point();
  });
}

Results lower_root_mean_square_pool(Builder& b, const Call& call) {
  const Value means = pool_over(b, call, elementwise(b, image_input(b, call, 0), square)).average();
  return channels_last(b, elementwise(b, means, [](const Expr& x) { return sqrt(x); }));
}

Results lower_bilinear(Builder& b, const Call& call) {
  const Value resized = borrowed("ResizeBilinear")(b, call).operands[0].value;
  return shared_coding(call) ? elementwise(b, resized, [](const Expr& steps) { return floor(steps + 0.5); }) : resized;
}

}  // namespace

Rows image_operators() {
  return {
      {"AVERAGE_POOL_2D", lower_average_pool, Takes::SameSteps},
      {"DEPTH_TO_SPACE", borrowed("DepthToSpace"), Takes::SameSteps},
      {"L2_POOL_2D", lower_root_mean_square_pool},
      {"LOCAL_RESPONSE_NORMALIZATION", borrowed("LRN")},
      {"MAX_POOL_2D", lower_max_pool, Takes::SameSteps},
      {"RESIZE_BILINEAR", lower_bilinear, Takes::SameSteps},
      {"RESIZE_NEAREST_NEIGHBOR", borrowed("ResizeNearestNeighbor"), Takes::SameSteps},
      {"SPACE_TO_DEPTH", borrowed("SpaceToDepth"), Takes::SameSteps},
  };
}

}  // namespace webkiln::tflite
