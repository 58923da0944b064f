#include "transpiler/import/operations/windows.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/refuse.h"

namespace webkiln {

std::vector<std::int64_t> window_list(std::vector<std::int64_t> values, std::string_view name, std::size_t count,
                                      std::int64_t least) {
  if (values.empty()) values.assign(count, least);
  const auto is_valid = [&](std::int64_t value) { return value >= least && value <= kMaxElements; };
  if (values.size() != count || !std::ranges::all_of(values, is_valid)) {
    refuse("\"{}\" is {}, but must have {} entries of at least {}", name, to_string(shape_of(values)), count, least);
  }
  return values;
}

Slides declared_slides(const Sliding& sliding, const Shape& sizes) {
  const std::size_t rank = sizes.size();
  const std::vector<std::int64_t> strides = window_list(sliding.strides, "strides", rank, 1);
  const std::vector<std::int64_t> dilations = window_list(sliding.dilations, "dilations", rank, 1);
  const std::vector<std::int64_t> pads = window_list(sliding.pads, "pads", 2 * rank, 0);
  Slides slides;
  for (std::size_t n = 0; n < rank; ++n) {
    if (provably_less(sizes[n], 1)) refuse("the window {} is empty", to_string(sizes));
    slides.push_back({sizes[n], strides[n], dilations[n], pads[n], pads[rank + n]});
  }
  return slides;
}

Slides slides_over(Builder& b, const Sliding& sliding, const Shape& extents, const Shape& sizes) {
  if (extents.size() != sizes.size()) {
    refuse("the window {} does not have the rank of the spatial extents {}", to_string(sizes), to_string(extents));
  }
  Slides slides = declared_slides(sliding, sizes);
  for (std::size_t n = 0; n < slides.size(); ++n) {
    Slide& slide = slides[n];
    if (sliding.padding != Padding::Explicit) {
      slide.count = ceil_div(extents[n], slide.stride);
      const Dim total = max((slide.count - 1) * slide.stride + slide.span() - extents[n], 0);
      slide.pad_before = sliding.padding == Padding::SameMoreAfter ? floor_div(total, 2) : ceil_div(total, 2);
      slide.pad_after = total - slide.pad_before;
      continue;
    }
    const Dim padded = extents[n] + slide.pad_before + slide.pad_after;
    Dim count = floor_div(padded - slide.span(), slide.stride) + 1;
    if (sliding.rounds_up) {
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

void require_gradient_of(Builder& b, Value gradient, Value image, Value filter, const Slides& slides,
                         std::int64_t groups) {
  const Shape shape = joined({{b.shape(image)[0], b.shape(filter)[0]}, window_counts(slides)});
  require_rank(b, gradient, b.rank(image), b.rank(image), "the gradient");
  common_type(b, {gradient, image, filter});
  unify(b, b.shape(image)[1], b.shape(filter)[1] * groups, "the image's channels and those that the filter takes");
  b.require(is_equal(mod(shape[1], groups), 0), "{} filters do not divide into {} groups", {shape[1], groups});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    unify(b, b.shape(gradient)[axis], shape[axis], text("axis {} of dY and of the convolution's output", axis));
  }
}

}  // namespace webkiln
