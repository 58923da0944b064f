#include "transpiler/builder/convolution.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Element (image, channel, position) of a channels-first value, or zero in the padding around it.
Expr load_padded(const Builder& b, Value source, const Dim& image, const Dim& channel, const Index& position) {
  return branch(inside(position, part(b.shape(source), 2)), b.load(source, joined({{image, channel}, position})),
                number(b.type(source), 0));
}

/// For types and filters that the Conv node does not take.
Value convolve_by_definition(Builder& b, Value image, Value filter, const Slides& slides, std::int64_t groups) {
  const Shape& taps = b.shape(filter);
  const Dim group_outputs = floor_div(taps[0], groups);
  return b.map(joined({{b.shape(image)[0], taps[0]}, window_counts(slides)}), [&](const Index& index) {
    return b.reduce(Op::Add, part(taps, 1), [&](const Index& tap) {
      const Dim channel = floor_div(index[1], group_outputs) * taps[1] + tap[0];
      return load_padded(b, image, index[0], channel, tap_position(slides, part(index, 2), part(tap, 1))) *
             b.load(filter, inserted(tap, 0, index[1]));
    });
  });
}

/// The last two spatial axes are the Conv node's. Along any before them, windows become images and taps channels.
Value convolve_planes(Builder& b, Value image, Value filter, const Slides& slides, std::int64_t groups,
                      const MatMul& settings) {
  const std::size_t outer_rank = slides.size() > 2 ? slides.size() - 2 : 0;
  const Slides outer(slides.begin(), slides.begin() + outer_rank);
  Slides plane(slides.begin() + outer_rank, slides.end());
  const bool is_line = plane.size() == 1;
  if (is_line) plane.insert(plane.begin(), Slide{.count = 1});
  const auto in_plane = [&](const Index& index) { return part(index, is_line ? 2 : 1, 3); };

  const Shape& extents = b.shape(image);
  const Dim group_channels = b.shape(filter)[1];
  const Dim outputs = b.shape(filter)[0];
  const Shape images = inserted(window_counts(outer), 0, extents[0]);
  const Shape depth = joined({window_sizes(outer), {group_channels}});
  const Dim height = is_line ? Dim(1) : extents[extents.size() - 2];

  const Shape pixels_shape{element_count(images), height, extents.back(), groups * element_count(depth)};
  const Value pixels = b.map(pixels_shape, [&](const Index& index) {
    if (outer.empty()) return b.load(image, joined({{index[0], index[3]}, in_plane(index)}));
    const Index window = unflatten(index[0], images);
    const Index tap = unflatten(index[3], inserted(depth, 0, groups));
    const Index position = tap_position(outer, part(window, 1), part(tap, 1, 1 + outer_rank));
    return load_padded(b, image, window[0], tap[0] * group_channels + tap.back(), joined({position, in_plane(index)}));
  });
  const Value weights = b.map({outputs, plane[0].size, plane[1].size, element_count(depth)}, [&](const Index& index) {
    const Index tap = unflatten(index[3], depth);
    return b.load(filter, joined({{index[0], tap.back()}, part(tap, 0, outer_rank), in_plane(index)}));
  });

  const Window window{.size = {plane[0].size.constant(), plane[1].size.constant()},
                      .stride = {plane[0].stride, plane[1].stride},
                      .dilation = {plane[0].dilation, plane[1].dilation},
                      .pad_before = {plane[0].pad_before, plane[1].pad_before}};
  const Value result = b.graph().new_value(DType::Float32, {pixels_shape[0], plane[0].count, plane[1].count, outputs});
  b.add(Conv{.window = window, .groups = groups, .product = settings}, {pixels, weights}, {result});

  return b.map(joined({{extents[0], outputs}, window_counts(slides)}), [&](const Index& index) {
    const Dim which = flatten(inserted(part(index, 2, 2 + outer_rank), 0, index[0]), images);
    return b.load(result, Index{which, is_line ? Dim(0) : index[index.size() - 2], index.back(), index[1]});
  });
}

/// One axis of a transposed convolution as a plain one. Outputs a stride apart use the same taps, so each of the
/// `stride` phases is a channel of a convolution with a shorter, reversed filter.
struct Phases {
  Phases(const Slide& original, const Dim& extent) : original(original) {
    slide.size = original.stride == 1 ? original.size : ceil_div(original.span(), original.stride);
    slide.dilation = original.stride == 1 ? original.dilation : 1;
    first_window = min(floor_div(original.pad_before, original.stride), slide.span() - 1);
    slide.pad_before = slide.span() - 1 - first_window;
    slide.count = floor_div(extent - 1 + original.pad_before, original.stride) - first_window + 1;
  }

  /// How far into the original window this tap of this phase lies.
  [[nodiscard]] Dim reach(const Dim& phase, const Dim& tap) const {
    return phase + (slide.size - 1 - tap) * slide.dilation * original.stride;
  }

  Slide original;
  Slide slide;
  Dim first_window;
};

}  // namespace

Shape window_sizes(const Slides& slides) {
  Shape sizes;
  for (const Slide& slide : slides) sizes.push_back(slide.size);
  return sizes;
}

Shape window_counts(const Slides& slides) {
  Shape counts;
  for (const Slide& slide : slides) counts.push_back(slide.count);
  return counts;
}

Index tap_position(const Slides& slides, const Index& window, const Index& tap) {
  Index position;
  for (std::size_t n = 0; n < slides.size(); ++n) position.push_back(slides[n].position(window.at(n), tap.at(n)));
  return position;
}

Expr inside(const Index& position, const Shape& extents) {
  Expr all = number(DType::Bool, 1);
  for (std::size_t n = 0; n < position.size(); ++n) all = all & within(position[n], extents.at(n));
  return all;
}

Value convolution(Builder& b, Value image, Value filter, const Slides& slides, std::int64_t groups,
                  const MatMul& settings) {
  const DType type = common_type(b, {image, filter});
  const Shape& taps = b.shape(filter);
  unify(b, b.shape(image)[1], taps[1] * groups, "the image's channels and those that the filter takes");
  b.require(is_equal(mod(taps[0], groups), 0), "{} filters do not divide into {} groups", {taps[0], groups});
  const bool is_empty = element_count(taps) == 0 || element_count(b.shape(image)) == 0;
  if (type != DType::Float32 || is_empty || !static_shape(taps)) {
    return convolve_by_definition(b, image, filter, slides, groups);
  }
  return convolve_planes(b, image, filter, slides, groups, settings);
}

Value transposed_convolution(Builder& b, Value source, Value filter, const Slides& slides, std::int64_t groups,
                             const Shape& extents, const MatMul& settings) {
  const Shape& taps = b.shape(filter);
  const Dim inputs = unify(b, b.shape(source)[1], taps[0], "the input's channels and those that the filter takes");
  b.require(is_equal(mod(inputs, groups), 0), "{} channels do not divide into {} groups", {inputs, groups});
  const Dim group_inputs = floor_div(inputs, groups);

  std::vector<Phases> axes;
  Slides phase_slides;
  Shape strides;
  for (std::size_t n = 0; n < slides.size(); ++n) {
    phase_slides.push_back(axes.emplace_back(slides[n], extents[n]).slide);
    strides.emplace_back(slides[n].stride);
  }
  const Shape channels = joined({{groups}, strides, {taps[1]}});

  const Shape filter_shape = joined({{element_count(channels), group_inputs}, window_sizes(phase_slides)});
  const Value phase_filter = b.map(filter_shape, [&](const Index& index) {
    const Index channel = unflatten(index[0], channels);
    Index position{channel[0] * group_inputs + index[1], channel.back()};
    Expr exists = number(DType::Bool, 1);
    for (std::size_t n = 0; n < axes.size(); ++n) {
      const Dim reach = axes[n].reach(channel[1 + n], index[2 + n]);
      exists = exists & less(reach, slides[n].span()) & equal(mod(reach, slides[n].dilation), 0);
      position.push_back(floor_div(reach, slides[n].dilation));
    }
    return branch(exists, b.load(filter, position), number(b.type(filter), 0));
  });
  const Value phases = convolution(b, source, phase_filter, phase_slides, groups, settings);

  return b.map(joined({{b.shape(source)[0], groups * taps[1]}, extents}), [&](const Index& index) {
    Index channel{floor_div(index[1], taps[1])};
    Index window;
    for (std::size_t n = 0; n < axes.size(); ++n) {
      const Dim unpadded = index[2 + n] + slides[n].pad_before;
      channel.push_back(mod(unpadded, strides[n]));
      window.push_back(floor_div(unpadded, strides[n]) - axes[n].first_window);
    }
    channel.push_back(mod(index[1], taps[1]));
    return b.load(phases, joined({{index[0], flatten(channel, channels)}, window}));
  });
}

Value filter_gradient(Builder& b, Value gradient, Value image, const Slides& slides, std::int64_t groups) {
  const Dim group_outputs = floor_div(b.shape(gradient)[1], groups);
  const Dim group_channels = floor_div(b.shape(image)[1], groups);
  const Shape windows = inserted(window_counts(slides), 0, b.shape(image)[0]);
  const Shape taps = inserted(window_sizes(slides), 0, group_channels);
  const Value weights = b.map({groups, group_outputs, element_count(windows)}, [&](const Index& index) {
    return b.load(gradient, inserted(unflatten(index[2], windows), 1, index[0] * group_outputs + index[1]));
  });
  const Value patches = b.map({groups, element_count(windows), element_count(taps)}, [&](const Index& index) {
    const Index window = unflatten(index[1], windows);
    const Index tap = unflatten(index[2], taps);
    return load_padded(b, image, window[0], index[0] * group_channels + tap[0],
                       tap_position(slides, part(window, 1), part(tap, 1)));
  });
  return reshape(b, matmul(b, weights, patches), inserted(taps, 0, b.shape(gradient)[1]));
}

Value add_channel_bias(Builder& b, Value source, std::optional<Value> bias) {
  if (!bias) return source;
  common_type(b, {source, *bias});
  const Value vector = reshape(b, *bias, {b.shape(source).at(1)});
  return b.map(b.shape(source),
               [&](const Index& index) { return b.load(source, index) + b.load(vector, Index{index[1]}); });
}

}  // namespace webkiln
