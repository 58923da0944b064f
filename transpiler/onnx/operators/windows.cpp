#include "transpiler/onnx/operators/windows.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/onnx/limits.h"

namespace webkiln {

Integers window_attribute(const Call& call, std::string_view attribute, std::size_t count, std::int64_t least) {
  Integers values = call.integers(attribute, {});
  if (values.empty()) values.assign(count, least);
  const auto is_valid = [&](std::int64_t value) { return value >= least && value <= kMaxElements; };
  if (values.size() != count || !std::ranges::all_of(values, is_valid)) {
    refuse("\"{}\" is {}, but must have {} entries of at least {}", attribute, to_string(shape_of(values)), count,
           least);
  }
  return values;
}

std::string auto_pad_of(const Call& call) {
  if (call.string("auto_pad", "").empty()) return "NOTSET";
  return call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Slides declared_slides(const Call& call, const Shape& sizes) {
  const std::size_t rank = sizes.size();
  const Integers strides = window_attribute(call, "strides", rank, 1);
  const Integers dilations = window_attribute(call, "dilations", rank, 1);
  const Integers pads = window_attribute(call, "pads", 2 * rank, 0);
  Slides slides;
  for (std::size_t n = 0; n < rank; ++n) {
    if (provably_less(sizes[n], 1)) refuse("the window {} is empty", to_string(sizes));
    slides.push_back({sizes[n], strides[n], dilations[n], pads[n], pads[rank + n]});
  }
  return slides;
}

Slides slides_over(Builder& b, const Call& call, const Shape& extents, const Shape& sizes) {
  if (extents.size() != sizes.size()) {
    refuse("the window {} does not have the rank of the spatial extents {}", to_string(sizes), to_string(extents));
  }
  const std::string auto_pad = auto_pad_of(call);
  const bool rounds_up = call.flag("ceil_mode");
  Slides slides = declared_slides(call, sizes);
  for (std::size_t n = 0; n < slides.size(); ++n) {
    Slide& slide = slides[n];
    if (auto_pad.starts_with("SAME")) {
      slide.count = ceil_div(extents[n], slide.stride);
      const Dim total = max((slide.count - 1) * slide.stride + slide.span() - extents[n], 0);
      slide.pad_before = auto_pad == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
      slide.pad_after = total - slide.pad_before;
      continue;
    }
    if (auto_pad == "VALID") slide.pad_before = slide.pad_after = 0;
    const Dim padded = extents[n] + slide.pad_before + slide.pad_after;
    Dim count = floor_div(padded - slide.span(), slide.stride) + 1;
    if (rounds_up) {
      // A last, partial window counts unless it would start in the padding.
      count = ceil_div(padded - slide.span(), slide.stride) + 1;
      if (!provably_at_most(slide.pad_after + slide.stride, slide.span())) {
        count = count - is_less(extents[n] + slide.pad_before - 1, (count - 1) * slide.stride);
      }
    }
    b.require(is_less(0, count), "a window that spans {} does not fit an axis of extent {} with its padding",
              {slide.span(), padded});
    slide.count = max(count, 0);
  }
  return slides;
}

Shape filter_window(Builder& b, const Call& call, Value image, Value filter) {
  if (b.rank(image) < 3 || b.rank(filter) != b.rank(image)) {
    refuse("the image {} and the filter {} must have one rank, of 3 or more", to_string(b.shape(image)),
           to_string(b.shape(filter)));
  }
  Shape sizes = part(b.shape(filter), 2);
  if (call.integers("kernel_shape", {}).empty()) return sizes;
  const Integers declared = window_attribute(call, "kernel_shape", sizes.size(), 1);
  for (std::size_t n = 0; n < sizes.size(); ++n)
    sizes[n] = unify(b, sizes[n], declared[n], "the filter and kernel_shape");
  return sizes;
}

std::int64_t group_count(const Call& call) {
  const std::int64_t groups = call.integer("group", 1);
  if (groups < 1) refuse("the number of groups is {}, but must be positive", groups);
  return groups;
}

Value convolve(Builder& b, const Call& call, Value image, Value filter) {
  const Shape sizes = filter_window(b, call, image, filter);
  return convolution(b, image, filter, slides_over(b, call, part(b.shape(image), 2), sizes), group_count(call));
}

}  // namespace webkiln
