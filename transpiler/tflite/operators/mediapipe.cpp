// The attention of MediaPipe's face mesh: it finds a turned box around some landmarks, samples that box of a feature
// map, and moves the refined landmarks back. A box is a matrix [1, 4, 4] from its own (x, y, z, 1) to the image's.

#include <array>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/interpolation.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/tflite/operators/families.h"

namespace webkiln::tflite {
namespace {

void require_second_version(const Call& call) {
  if (call.version != 2) refuse("only version 2 is supported, not {}", call.version);
}

std::int64_t extent_option(const Call& call, std::string_view name) {
  const std::int64_t extent = call.integer(name);
  if (extent < 1 || extent > kMaxListLength) refuse("\"{}\" is {}, but must be 1 to {}", name, extent, kMaxListLength);
  return extent;
}

Value float32_input(Builder& b, const Call& call, std::size_t position, int rank) {
  return convert(b, ranked_input(b, call, position, rank, Elements::Floats), DType::Float32);
}

/// Coordinate `axis` of where a box puts its own point (x, y).
Expr placed(Builder& b, const Call& call, const Dim& axis, const Expr& x, const Expr& y) {
  const Value box = require_shape(b, float32_input(b, call, 1, 3), {1, 4, 4}, "the matrix");
  const auto entry = [&](int column) { return b.load(box, Index{0, axis, column}); };
  return entry(0) * x + entry(1) * y + entry(3);
}

Results lower_box(Builder& b, const Call& call) {
  require_second_version(call);
  const Value given = float32_input(b, call, 0, 3);
  const Value landmarks = require_shape(b, given, {1, b.shape(given)[1], 3}, "the landmarks");
  const auto chosen = [&](const Integers& list) {
    if (list.empty()) refuse("it lists no landmarks");
    return gather(b, landmarks, b.constant(Tensor::of_integers(DType::Int32, {std::ssize(list)}, list)), 1);
  };
  const Value ends = chosen({call.integer("left_rotation_idx"), call.integer("right_rotation_idx")});
  const auto difference = [&](int axis) { return b.load(ends, Index{0, 1, axis}) - b.load(ends, Index{0, 0, axis}); };
  const Value turn = filled(b, {}, angle(difference(1), difference(0)) - call.real("target_rotation_radians", 0));

  // Column j is the box's own axis j.
  const Value axes = b.map({2, 2}, [&](const Index& index) {
    const Expr radians = b.load(turn, Index{});
    return select(equal(index[0], index[1]), cos(radians), sin(radians) * cast(DType::Float32, index[0] - index[1]));
  });
  const Value subset = chosen(call.integers("subset_idxs"));
  const Value along = b.map({2, b.shape(subset)[1]}, [&](const Index& index) {
    const auto term = [&](int k) { return b.load(subset, Index{0, index[1], k}) * b.load(axes, Index{k, index[0]}); };
    return term(0) + term(1);
  });
  const Value low = reduce_axes(b, Op::Min, along, {1}, false);
  const Value high = reduce_axes(b, Op::Max, along, {1}, false);

  const std::array scales{call.real("scale_x"), call.real("scale_y")};
  const std::array extents{extent_option(call, "output_width"), extent_option(call, "output_height")};
  return b.map({1, 4, 4}, [&](const Index& index) {
    Expr entry = 0.0;
    for (int axis = 0; axis < 2; ++axis) {
      const Expr direction = b.load(axes, Index{min(index[1], 1), axis});
      const Expr size = (b.load(high, Index{axis}) - b.load(low, Index{axis})) * scales.at(axis);
      const Expr corner = (b.load(high, Index{axis}) + b.load(low, Index{axis}) - size) * 0.5;
      const Expr step = size / static_cast<double>(extents.at(axis));
      entry = entry + direction * select(equal(index[2], 3), corner, select(equal(index[2], axis), step, 0.0));
    }
    return select(less(index[1], 2), entry, cast(DType::Float32, equal(index[1], index[2])));
  });
}

/// A sample beyond the centres of the outermost pixels is zero.
Results lower_sampling(Builder& b, const Call& call) {
  require_second_version(call);
  const Value image = float32_input(b, call, 0, 4);
  const Shape& shape = b.shape(image);
  b.require(is_less(0, shape[1] * shape[2]), "the image is empty");
  return b.map({shape[0], extent_option(call, "output_height"), extent_option(call, "output_width"), shape[3]},
               [&](const Index& index) {
                 std::vector<Taps> taps{{{index[0]}}};
                 Expr is_inside = number(DType::Bool, 1);
                 for (const int axis : {1, 2}) {
                   const Expr at = placed(b, call, 2 - axis, cast(DType::Float32, index[2]) + 0.5,
                                          cast(DType::Float32, index[1]) + 0.5) -
                                   0.5;
                   is_inside = is_inside & less_equal(0.0, at) & less_equal(at, cast(DType::Float32, shape[axis] - 1));
                   taps.push_back(clamped(linear_taps(split_coordinate(at)), shape[axis]));
                 }
                 taps.push_back({{index[3]}});
                 return select(is_inside, blend(b, image, taps), 0.0);
               });
}

Results lower_placing(Builder& b, const Call& call) {
  require_second_version(call);
  const Value landmarks = float32_input(b, call, 0, 3);
  b.require(is_less(1, b.shape(landmarks)[2]), "a landmark needs at least an x and a y");
  return b.map(b.shape(landmarks), [&](const Index& index) {
    const Expr moved = placed(b, call, min(index[2], 1), b.load(landmarks, replaced(index, 2, 0)),
                              b.load(landmarks, replaced(index, 2, 1)));
    return select(less(index[2], 2), moved, b.load(landmarks, index));
  });
}

}  // namespace

Rows mediapipe_operators() {
  return {{"Landmarks2TransformMatrix", lower_box},
          {"TransformLandmarks", lower_placing},
          {"TransformTensorBilinear", lower_sampling}};
}

}  // namespace webkiln::tflite
