#include "transpiler/onnx/operators/image/windows.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/operations/windows.h"

namespace webkiln {

namespace {

Sliding explicit_sliding(const Call& call) {
  return {.strides = call.integers("strides", {}),
          .dilations = call.integers("dilations", {}),
          .pads = call.integers("pads", {})};
}

}  // namespace

Integers window_attribute(const Call& call, std::string_view attribute, std::size_t count, std::int64_t least) {
  return window_list(call.integers(attribute, {}), attribute, count, least);
}

std::string auto_pad_of(const Call& call) {
  if (call.string("auto_pad", "").empty()) return "NOTSET";
  return call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Slides declared_slides(const Call& call, const Shape& sizes) { return declared_slides(explicit_sliding(call), sizes); }

Slides slides_over(Builder& b, const Call& call, const Shape& extents, const Shape& sizes) {
  Sliding sliding = explicit_sliding(call);
  const std::string auto_pad = auto_pad_of(call);
  if (auto_pad == "VALID") sliding.pads.clear();
  if (auto_pad == "SAME_UPPER") sliding.padding = Padding::SameMoreAfter;
  if (auto_pad == "SAME_LOWER") sliding.padding = Padding::SameMoreBefore;
  sliding.rounds_up = call.flag("ceil_mode");
  return slides_over(b, sliding, extents, sizes);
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
