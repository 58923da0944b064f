#include <array>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/interpolation.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/image/windows.h"

// Operators that read an image at coordinates which are data.

namespace webkiln {
namespace {

/// The first input: floats [N, C, ...] with something to sample.
Value image_input(Builder& b, const Call& call, int least_rank, int most_rank) {
  const Value image = ranked_input(b, call, 0, least_rank, most_rank, Elements::Floats);
  b.require(is_less(0, element_count(part(b.shape(image), 2))), "the image has no pixels");
  return image;
}

/// Mirrors the positions into the axis: about its end elements if corners are aligned, else about its edges.
Taps reflected(Taps taps, const Dim& extent, bool align_corners) {
  const Dim gap = align_corners ? 0 : 1;
  const Dim period = (extent - 1 + gap) * 2;
  for (Tap& tap : taps) {
    const Expr phase = select(less(tap.position, 0), -tap.position - gap, tap.position) % period;
    tap.position = min(phase, Expr(period - gap) - phase);
  }
  return taps;
}

Results lower_grid_sample(Builder& b, const Call& call) {
  const Value image = image_input(b, call, 3, kMaxRank);
  const Value grid = ranked_input(b, call, 1, b.rank(image));
  const Shape& shape = b.shape(image);
  const int axes = b.rank(image) - 2;
  const std::string mode = call.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  const std::string padding = call.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool align_corners = call.flag("align_corners");
  const Dim batch = unify(b, shape[0], b.shape(grid)[0], "the batch sizes of the image and the grid");
  unify(b, b.shape(grid).back(), axes, "the grid's last extent and the number of spatial axes");
  const DType type = b.type(image);

  return b.map(joined({{batch, shape[1]}, part(b.shape(grid), 1, axes + 1)}), [&](const Index& index) {
    std::vector<Taps> taps{{Tap{index[0]}}, {Tap{index[1]}}};
    for (int axis = 0; axis < axes; ++axis) {
      const Dim& extent = shape[axis + 2];
      // The grid gives x first.
      const Expr unit = cast(type, b.load(grid, joined({removed(index, 1), {axes - 1 - axis}}))) + 1.0;
      const Expr at = align_corners ? unit * 0.5 * cast(type, extent - 1) : (unit * cast(type, extent) - 1.0) * 0.5;
      Taps near = {Tap{split_coordinate(round(at)).whole}};
      if (mode.ends_with("linear")) near = linear_taps(split_coordinate(at));
      if (mode.ends_with("cubic")) near = cubic_taps(split_coordinate(at), -0.75);
      if (padding == "reflection") near = reflected(near, extent, align_corners);
      taps.push_back(padding == "zeros" ? zero_padded(near, extent) : clamped(near, extent));
    }
    return blend(b, image, taps);
  });
}

Results lower_affine_grid(Builder& b, const Call& call) {
  const Value theta = ranked_input(b, call, 0, 3, Elements::Floats);
  const Shape size = b.dims_of(ranked_input(b, call, 1, 1), {.low = 0});
  if (size.size() != 4 && size.size() != 5) refuse("size must have 4 or 5 entries, not {}", size.size());
  const std::int64_t axes = std::ssize(size) - 2;
  const Dim batch = unify(b, b.shape(theta)[0], size[0], "the batch sizes of theta and size");
  unify(b, b.shape(theta)[1], axes, "the rows of theta and the number of spatial axes");
  unify(b, b.shape(theta)[2], axes + 1, "the columns of theta and one more than the spatial axes");
  const DType type = b.type(theta);
  const bool align_corners = call.flag("align_corners");
  return b.map(joined({{batch}, part(size, 2), {axes}}), [&](const Index& index) {
    const auto coefficient = [&](const Dim& column) { return b.load(theta, Index{index[0], index.back(), column}); };
    Expr sum = coefficient(axes);
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const Dim& extent = size[axis + 2];
      const Expr unit = align_corners ? cast(type, index[axis + 1] * 2) / cast(type, max(extent - 1, 1))
                                      : cast(type, index[axis + 1] * 2 + 1) / cast(type, extent);
      sum = sum + coefficient(axes - 1 - axis) * (unit - 1.0);
    }
    return sum;
  });
}

/// How one axis of a region of interest is sampled for one output bin.
struct BinSamples {
  Expr start;
  Expr size;
  Expr count;

  [[nodiscard]] Taps taps(const Dim& sample, const Dim& extent) const {
    const DType type = start.type();
    const Expr at = start + (cast(type, sample) + 0.5) * size / cast(type, count);
    const Expr is_inside = less_equal(-1.0, at) & less_equal(at, cast(type, extent));
    Taps near = clamped(linear_taps(split_coordinate(clamp(at, 0.0, cast(type, extent - 1)))), extent);
    for (Tap& tap : near) tap.is_present = is_inside;
    return near;
  }
};

Results lower_roi_align(Builder& b, const Call& call) {
  // Bounds the work that a wild box can ask for.
  constexpr std::int64_t kMostAdaptiveSamples = 4096;
  const Value image = image_input(b, call, 4, 4);
  const Value boxes = ranked_input(b, call, 1, 2);
  const Value images = ranked_input(b, call, 2, 1);
  const Shape& shape = b.shape(image);
  const DType type = common_type(b, {image, boxes});
  const Dim count = unify(b, b.shape(boxes)[0], b.shape(images)[0], "the numbers of boxes and of batch indices");
  unify(b, b.shape(boxes)[1], 4, "the length of a box and 4");
  b.require(max(is_less(0, shape[0]), is_equal(count, 0)), "there are boxes but no image");
  const Op combine = call.choice("mode", {"avg", "max"}) == "avg" ? Op::Add : Op::Max;
  const bool half_pixel = call.version >= 16 && call.choice("coordinate_transformation_mode",
                                                            {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const std::array bins{call.integer("output_height", 1), call.integer("output_width", 1)};
  const std::int64_t ratio = call.integer("sampling_ratio", 0);
  if (bins[0] < 1 || bins[1] < 1 || ratio < 0)
    refuse("the output size must be positive, and sampling_ratio not negative");
  const std::int64_t most = ratio > 0 ? ratio : kMostAdaptiveSamples;
  require_between(b, images, 0, shape[0] - 1, "a batch index");

  return b.map({count, shape[1], bins[0], bins[1]}, [&](const Index& index) {
    const auto along = [&](int axis) {
      const auto edge = [&](int corner) {
        return b.load(boxes, Index{index[0], corner * 2 + 1 - axis}) * call.real("spatial_scale", 1) -
               (half_pixel ? 0.5 : 0);
      };
      const Expr length = half_pixel ? edge(1) - edge(0) : max(edge(1) - edge(0), 1.0);
      const auto bin_count = static_cast<double>(bins[axis]);
      const Expr size = length / bin_count;
      // Multiplying corrects a quotient that a GPU rounded to just over a whole number.
      const Expr adaptive = ceil(size) - cast(type, less_equal(length, (ceil(size) - 1.0) * bin_count));
      return BinSamples{.start = edge(0) + cast(type, index[axis + 2]) * size,
                        .size = size,
                        .count = ratio > 0 ? Expr(ratio) : clamp(split_coordinate(adaptive).whole, 0, most)};
    };
    const BinSamples rows = along(0);
    const BinSamples columns = along(1);
    const Tap which{safe_index(b.load(images, Index{index[0]}), shape[0])};
    const Expr total = b.reduce_counted(combine, most, rows.count, [&](const Dim& row) {
      return b.reduce_counted(combine, most, columns.count, [&](const Dim& column) {
        return blend(b, image, {{which}, {Tap{index[1]}}, rows.taps(row, shape[2]), columns.taps(column, shape[3])},
                     combine);
      });
    });
    const Expr samples = rows.count * columns.count;
    return combine == Op::Add ? total / cast(type, max(samples, 1)) : select(less(0, samples), total, 0.0);
  });
}

Results lower_max_roi_pool(Builder& b, const Call& call) {
  const Value image = image_input(b, call, 4, 4);
  const Value boxes = ranked_input(b, call, 1, 2, Elements::Floats);
  const Shape& shape = b.shape(image);
  const Integers bins = call.integers("pooled_shape");
  if (bins.size() != 2 || bins[0] < 1 || bins[1] < 1) refuse("pooled_shape must be two positive numbers");
  unify(b, b.shape(boxes)[1], 5, "the length of a box and 5");
  b.require(max(is_less(0, shape[0]), is_equal(b.shape(boxes)[0], 0)), "there are boxes but no image");
  const auto whole = [](const Expr& x) { return split_coordinate(x).whole; };
  require_between(b, elementwise(b, slice(b, boxes, 1, 0, 1), whole), 0, shape[0] - 1, "a batch index");

  return b.map({b.shape(boxes)[0], shape[1], bins[0], bins[1]}, [&](const Index& index) {
    const auto field = [&](int position) { return b.load(boxes, Index{index[0], position}); };
    // The first pixel of this bin along an axis, and how many it has.
    const auto along = [&](int axis) {
      const auto edge = [&](int corner) {
        const Expr at = field(corner * 2 + 2 - axis) * call.real("spatial_scale", 1);
        return split_coordinate(select(less(at, 0.0), ceil(at - 0.5), floor(at + 0.5))).whole;
      };
      const Expr length = max(edge(1) - edge(0) + 1, 1);
      const Dim& bin = index[axis + 2];
      const Expr first = clamp(edge(0) + length * bin / bins[axis], 0, shape[axis + 2]);
      const Expr end = clamp(edge(0) + (length * (bin + 1) + (bins[axis] - 1)) / bins[axis], 0, shape[axis + 2]);
      return std::array{first, end - first};
    };
    const std::array rows = along(0);
    const std::array columns = along(1);
    const Expr which = safe_index(split_coordinate(field(0)).whole, shape[0]);
    const Expr largest = b.reduce_counted(Op::Max, shape[2], rows[1], [&](const Dim& y) {
      return b.reduce_counted(Op::Max, shape[3], columns[1], [&](const Dim& x) {
        return b.load(image, std::vector<Expr>{which, index[1], rows[0] + y, columns[0] + x});
      });
    });
    return select(less(0, min(rows[1], columns[1])), largest, 0.0);
  });
}

/// Samples every window into a column, and multiplies the filters by those.
Results lower_deform_conv(Builder& b, const Call& call) {
  const Value image = image_input(b, call, 3, kMaxRank);
  const Value filter = ranked_input(b, call, 1, b.rank(image));
  const Shape& shape = b.shape(image);
  const Shape sizes = filter_window(b, call, image, filter);
  const Slides slides = slides_over(b, call, part(shape, 2), sizes);
  const Shape windows = window_counts(slides);
  const std::int64_t axes = std::ssize(sizes);
  const std::int64_t groups = call.integer("group", 1);
  const std::int64_t offset_groups = call.integer("offset_group", 1);
  if (groups < 1 || offset_groups < 1) refuse("group and offset_group must be positive");
  const Dim& filters = b.shape(filter)[0];
  unify(b, shape[1], b.shape(filter)[1] * groups, "the channels of the image and of the filters");
  b.require(is_equal(mod(filters, groups) + mod(shape[1], offset_groups), 0),
            "the groups do not divide {} filters and {} channels", {filters, shape[1]});
  const Dim taps = element_count(sizes);
  const Shape mask_shape = joined({{shape[0], taps * offset_groups}, windows});
  const Value offsets = shaped_input(b, call, 2, replaced(mask_shape, 1, mask_shape[1] * axes), "offsets");
  common_type(b, {image, offsets});
  if (call.has_input(4)) common_type(b, {image, shaped_input(b, call, 4, mask_shape, "mask")});

  const Value samples = b.map(joined({{shape[0], shape[1], taps}, windows}), [&](const Index& index) {
    const Index window = part(index, 3);
    const Index position = tap_position(slides, window, unflatten(index[2], sizes));
    const Dim channel = floor_div(index[1], floor_div(shape[1], offset_groups)) * taps + index[2];
    std::vector<Taps> near{{Tap{index[0]}}, {Tap{index[1]}}};
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const Expr moved = b.load(offsets, joined({{index[0], channel * axes + axis}, window}));
      near.push_back(
          zero_padded(linear_taps(split_coordinate(cast(moved.type(), position[axis]) + moved)), shape[axis + 2]));
    }
    const Expr sample = blend(b, image, near);
    return call.has_input(4) ? sample * b.load(call.input(4), joined({{index[0], channel}, window})) : sample;
  });
  const Dim depth = b.shape(filter)[1] * taps;
  const Value product = matmul(b, reshape(b, filter, {groups, floor_div(filters, groups), depth}),
                               reshape(b, samples, {shape[0], groups, depth, element_count(windows)}));
  return add_channel_bias(b, reshape(b, product, joined({{shape[0], filters}, windows})), call.optional_input(3));
}

}  // namespace

Operators sampling_operators() {
  return {
      {"AffineGrid", lower_affine_grid},  {"DeformConv", lower_deform_conv}, {"GridSample", lower_grid_sample},
      {"MaxRoiPool", lower_max_roi_pool}, {"RoiAlign", lower_roi_align},
  };
}

}  // namespace webkiln
