#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/blocks.h"
#include "transpiler/import/operations/normalization.h"
#include "transpiler/import/operations/pooling.h"
#include "transpiler/import/operations/resize.h"
#include "transpiler/import/operations/windows.h"
#include "transpiler/tensorflow/arithmetic.h"
#include "transpiler/tensorflow/families.h"

// Operators on images. The shared operations take channels first, so each gets a view of its operands in that order.
// The views cancel against the channels-last Conv node or fold into loads, and no element moves.

namespace webkiln::tensorflow {
namespace {

/// The rank of the operator's images, and where they have their channels.
class Layout {
 public:
  Layout(Builder& b, const Call& call)
      : b_(b),
        call_(call),
        rank_(call.type.find("3D") != std::string::npos ? 5 : 4),
        channel_axis_(is_channels_first(call) ? 1 : rank_ - 1) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] Value channels_first(Value image) const {
    if (b_.rank(image) != rank_) refuse("the image {} must have rank {}", to_string(b_.shape(image)), rank_);
    return move_axis(b_, image, channel_axis_, 1);
  }
  [[nodiscard]] Value restored(Value image) const { return move_axis(b_, image, 1, channel_axis_); }

  /// The spatial part of an attribute that has `width` entries for every axis.
  [[nodiscard]] Integers spatial(std::string_view attribute, int width = 1) const {
    const Integers all = call_.integers(attribute);
    if (std::ssize(all) != rank_ * width) {
      refuse("\"{}\" is {}, but must have {} entries", attribute, to_string(shape_of(all)), rank_ * width);
    }
    Integers entries;
    for (int side = 0; side < width; ++side) {
      for (int axis = 0; axis < rank_; ++axis) {
        const std::int64_t entry = all[axis * width + side];
        if (axis != 0 && axis != channel_axis_) {
          entries.push_back(entry);
        } else if (entry != (width == 1 ? 1 : 0)) {
          refuse("\"{}\" is {}, but may act only on the spatial axes", attribute, to_string(shape_of(all)));
        }
      }
    }
    return entries;
  }

  /// How windows of these sizes slide over a channels-first image.
  [[nodiscard]] Slides slides(Value image, const Shape& sizes) const {
    Sliding sliding{.strides = spatial("strides")};
    if (call_.has("dilations")) sliding.dilations = spatial("dilations");
    const std::string padding = call_.choice("padding", {"VALID", "SAME", "EXPLICIT"});
    if (padding == "SAME") sliding.padding = Padding::SameMoreAfter;
    call_.ignore({"explicit_paddings"});
    if (padding == "EXPLICIT") sliding.pads = spatial("explicit_paddings", 2);
    return slides_over(b_, sliding, part(b_.shape(image), 2), sizes);
  }

 private:
  Builder& b_;
  const Call& call_;
  int rank_;
  int channel_axis_;
};

/// A convolution's operands, with the channels first.
struct Convolution {
  Convolution(Builder& b, const Call& call, Value given_image, Value taps)
      : layout(b, call), image(layout.channels_first(given_image)) {
    const int rank = layout.rank();
    static_cast<void>(call.choice("filter_format", {"HWIO"}));
    if (b.rank(taps) != rank) refuse("the filter {} must have rank {}", to_string(b.shape(taps)), rank);
    const Shape& shape = b.shape(taps);
    Dim channels = b.shape(image)[1];
    Dim count = channels.is_constant() ? max(floor_div(channels, shape[rank - 2]), 1) : Dim(1);
    if (call.type.find("Depthwise") != std::string::npos) {
      count = unify(b, channels, shape[2], "the channels of the image and of the filter");
      taps = reshape(b, taps, {shape[0], shape[1], 1, shape[2] * shape[3]});
    }
    if (!count.is_constant()) refuse("the filter's channels must be known; pin them with --shape or --dim");
    groups = count.constant();
    if (groups < 1) refuse("the filter has no channels");
    filter = move_axis(b, move_axis(b, taps, rank - 1, 0), rank - 1, 1);
    slides = layout.slides(image, part(b.shape(filter), 2));
  }

  Layout layout;
  Value image;
  Value filter;
  std::int64_t groups = 1;
  Slides slides;
};

Results lower_convolution(Builder& b, const Call& call) {
  const Convolution conv(b, call, call.input(0), call.input(1));
  return apply_fused_ops(b, call,
                         conv.layout.restored(convolution(b, conv.image, conv.filter, conv.slides, conv.groups)));
}

/// Stands for the operand whose gradient is wanted, of which the operator is given the shape or an example.
Value stand_in(Builder& b, const Call& call, std::size_t position) {
  if (is_float(b.type(call.input(position)))) return call.input(position);
  return filled(b, list_input(b, call, position, {.low = 0}), number(DType::Float32, 0));
}

/// The gradient in the convolution's output, with the channels first.
Value output_gradient(Builder& b, const Call& call, const Convolution& conv) {
  const Value gradient = conv.layout.channels_first(call.input(2));
  require_gradient_of(b, gradient, conv.image, conv.filter, conv.slides, conv.groups);
  return gradient;
}

Results lower_backprop_input(Builder& b, const Call& call) {
  const Convolution conv(b, call, stand_in(b, call, 0), call.input(1));
  return conv.layout.restored(transposed_convolution(b, output_gradient(b, call, conv), conv.filter, conv.slides,
                                                     conv.groups, part(b.shape(conv.image), 2)));
}

Results lower_backprop_filter(Builder& b, const Call& call) {
  const Value filter = stand_in(b, call, 1);
  const Convolution conv(b, call, call.input(0), filter);
  const Value gradient = filter_gradient(b, output_gradient(b, call, conv), conv.image, conv.slides, conv.groups);
  const int last = conv.layout.rank() - 1;
  return reshape(b, move_axis(b, move_axis(b, gradient, 1, last), 0, last), b.shape(filter));
}

Results lower_pool(Builder& b, const Call& call) {
  const Layout layout(b, call);
  const Value image = layout.channels_first(call.input(0));
  const Pool pool(b, image, layout.slides(image, shape_of(layout.spatial("ksize"))));
  return layout.restored(call.type.starts_with("Max") ? pool.maximum() : pool.average());
}

Results lower_batch_norm(Builder& b, const Call& call) {
  constexpr double kDefaultEpsilon = 1e-3;
  if (call.flag("is_training"))
    refuse("\"is_training\" is not supported; convert a model that was saved for inference");
  const Layout layout(b, call);
  const Value image = layout.channels_first(call.input(0));
  const Moments statistics{per_channel(b, call.input(3), image), per_channel(b, call.input(4), image)};
  return layout.restored(
      batch_norm(b, image, statistics, call.input(1), call.input(2), call.real("epsilon", kDefaultEpsilon)));
}

Results lower_response_norm(Builder& b, const Call& call) {
  const Layout layout(b, call);
  const ResponseNorm norm{.size = (Dim(call.integer("depth_radius", 5)) * 2 + 1).constant(),
                          .bias = call.real("bias", 1),
                          .weight = call.real("alpha", 1),
                          .exponent = call.real("beta", 0.5)};
  return layout.restored(response_norm(b, layout.channels_first(call.input(0)), norm));
}

template <Value (*Move)(Builder&, Value, std::int64_t, bool)>
Results lower_blocks(Builder& b, const Call& call) {
  const Layout layout(b, call);
  return layout.restored(
      Move(b, layout.channels_first(call.input(0)), call.integer("block_size"), /*depth_first=*/false));
}

Results lower_resize(Builder& b, const Call& call) {
  const bool is_nearest = call.type == "ResizeNearestNeighbor";
  const bool aligns_corners = call.flag("align_corners");
  Coordinates mode = aligns_corners ? Coordinates::AlignCorners : Coordinates::Asymmetric;
  if (call.flag("half_pixel_centers")) {
    if (aligns_corners) refuse("align_corners and half_pixel_centers exclude each other");
    mode = is_nearest ? Coordinates::HalfPixelUnshifted : Coordinates::HalfPixel;
  }
  Value image = ranked_input(b, call, 0, 4);
  if (!is_nearest) image = convert(b, image, DType::Float32);
  const auto scalings =
      scalings_from_sizes(b.dims_of(ranked_input(b, call, 1, 1), {.low = 0}), part(b.shape(image), 1, 3));
  return resize(b, image, resized_axes(b, b.shape(image), {1, 2}, scalings, mode),
                {.interpolation = is_nearest ? Interpolation::Nearest : Interpolation::Linear,
                 .rounding = aligns_corners ? Rounding::HalfUp : Rounding::Down});
}

}  // namespace

Operators window_operators() {
  return {
      {"AvgPool", lower_pool},
      {"AvgPool3D", lower_pool},
      {"Conv2D", lower_convolution},
      {"Conv2DBackpropFilter", lower_backprop_filter},
      {"Conv2DBackpropInput", lower_backprop_input},
      {"Conv3D", lower_convolution},
      {"Conv3DBackpropFilter", lower_backprop_filter},
      {"Conv3DBackpropFilterV2", lower_backprop_filter},
      {"Conv3DBackpropInput", lower_backprop_input},
      {"Conv3DBackpropInputV2", lower_backprop_input},
      {"DepthToSpace", lower_blocks<depth_to_space>},
      {"DepthwiseConv2d", lower_convolution},
      {"DepthwiseConv2dNative", lower_convolution},
      {"DepthwiseConv2dNativeBackpropFilter", lower_backprop_filter},
      {"DepthwiseConv2dNativeBackpropInput", lower_backprop_input},
      {"FusedBatchNorm", lower_batch_norm},
      {"FusedBatchNormV2", lower_batch_norm},
      {"FusedBatchNormV3", lower_batch_norm},
      {"FusedDepthwiseConv2dNative", lower_convolution},
      {"LRN", lower_response_norm},
      {"MaxPool", lower_pool},
      {"MaxPool3D", lower_pool},
      {"ResizeBilinear", lower_resize},
      {"ResizeNearestNeighbor", lower_resize},
      {"SpaceToDepth", lower_blocks<space_to_depth>},
      {"_FusedConv2D", lower_convolution},
  };
}

}  // namespace webkiln::tensorflow
