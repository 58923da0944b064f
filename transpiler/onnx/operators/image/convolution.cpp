#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/windows.h"
#include "transpiler/onnx/operators/elementwise/fused_activation.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/image/windows.h"

namespace webkiln {
namespace {

Value biased_convolution(Builder& b, const Call& call) {
  return add_channel_bias(b, convolve(b, call, call.input(0), call.input(1)), call.optional_input(2));
}

Results lower_conv(Builder& b, const Call& call) { return biased_convolution(b, call); }

Results lower_fused_conv(Builder& b, const Call& call) {
  const Value result = biased_convolution(b, call);
  return fused_activation(b, call, call.has_input(3) ? elementwise(b, Op::Add, result, call.input(3)) : result);
}

Results lower_conv_transpose(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Value filter = call.input(1);
  Slides slides = declared_slides(call, filter_window(b, call, source, filter));
  const std::size_t rank = slides.size();
  const std::string auto_pad = auto_pad_of(call);
  const Integers extra = window_attribute(call, "output_padding", rank, 0);
  // Some exporters include the batch and the channels.
  const Shape wanted = shape_of(call.integers("output_shape", {}));
  if (!wanted.empty() && wanted.size() != rank && wanted.size() != rank + 2) {
    refuse("output_shape is {}, but must have {} entries", to_string(wanted), rank);
  }
  Shape extents;
  for (std::size_t n = 0; n < rank; ++n) {
    Slide& slide = slides[n];
    slide.count = b.shape(source)[2 + n];
    const Dim full = (slide.count - 1) * slide.stride + slide.span() + extra[n];
    if (auto_pad == "VALID") slide.pad_before = slide.pad_after = 0;
    Dim extent = full - slide.pad_before - slide.pad_after;
    if (!wanted.empty() || auto_pad.starts_with("SAME")) {
      extent = wanted.empty() ? min(slide.count * slide.stride, full) : wanted[wanted.size() - rank + n];
      const Dim total = max(full - extent, 0);
      slide.pad_before = auto_pad == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
    }
    b.require(is_less(0, extent), "the output would have an extent of {}; check the pads", {extent});
    extents.push_back(max(extent, 0));
  }
  return add_channel_bias(b, transposed_convolution(b, source, filter, slides, group_count(call), extents),
                          call.optional_input(2));
}

Results lower_conv_grad(Builder& b, const Call& call) {
  const Value image = call.input(1);
  const Value filter = call.input(2);
  const Shape sizes = filter_window(b, call, image, filter);
  const Shape extents = part(b.shape(image), 2);
  const Slides slides = slides_over(b, call, extents, sizes);
  const std::int64_t groups = group_count(call);
  const Value gradient = call.input(0);
  require_gradient_of(b, gradient, image, filter, slides, groups);

  std::vector<Operand> gradients(3);
  if (call.wants_output(0)) gradients[0] = transposed_convolution(b, gradient, filter, slides, groups, extents);
  if (call.wants_output(1)) gradients[1] = filter_gradient(b, gradient, image, slides, groups);
  if (call.wants_output(2))
    gradients[2] = reduce_axes(b, Op::Add, gradient, axes_but_channels(b.rank(gradient)), false);
  return gradients;
}

}  // namespace

Operators convolution_operators() {
  return {
      {"Conv", lower_conv},
      {"ConvTranspose", lower_conv_transpose},
      {"ConvGrad", lower_conv_grad, kMicrosoftDomain},
      {"FusedConv", lower_fused_conv, kMicrosoftDomain},
  };
}

}  // namespace webkiln
