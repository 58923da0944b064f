#include "transpiler/import/operations/normalization.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

double epsilon_of(const Call& call) { return call.real("epsilon", 1e-5); }

Results lower_batch_norm(Builder& b, const Call& call) {
  const Value source = float_input(b, call);
  const auto parameter = [&](std::size_t position) { return per_channel(b, call.input(position), source); };
  const Moments stored{parameter(3), parameter(4)};
  const bool trains = call.version >= 14 ? call.flag("training_mode") : call.wants_output(1);
  const Moments used = trains ? moments(b, source, axes_but_channels(b.rank(source))) : stored;
  const Value result = batch_norm(b, source, used, call.input(1), call.input(2), epsilon_of(call));
  const double momentum = call.real("momentum", 0.9);
  if (!trains) return result;

  const auto running = [&](std::size_t position, Value current) {
    const Value old = call.input(position);
    const Value latest = reshape(b, convert(b, current, b.type(old)), b.shape(old));
    const Value blend =
        elementwise(b, old, latest, [&](const Expr& x, const Expr& y) { return x * momentum + y * (1 - momentum); });
    return Operand(blend, call.input_type(position));
  };
  return {result, running(3, used.mean), running(4, used.variance)};
}

/// Each channel's moments are found first, since that reads an image well in any axis order.
Moments group_moments(Builder& b, Value source, const Dim& groups) {
  const Moments own = moments(b, source, axes_from(2, b.rank(source)));
  const Shape& shape = b.shape(own.mean);
  if (shape[1] == groups) return own;
  const Shape grouped = {shape[0], groups, floor_div(shape[1], groups)};
  const Moments between = moments(b, reshape(b, own.mean, grouped), {2});
  const Value within = moments(b, reshape(b, own.variance, grouped), {2}).mean;
  const auto for_each_channel = [&](Value value) { return reshape(b, expand(b, value, grouped), shape); };
  return {for_each_channel(between.mean), for_each_channel(elementwise(b, Op::Add, between.variance, within))};
}

/// Scale and bias go with the channels or with the groups.
Value group_norm(Builder& b, const Call& call, Value source, const Dim& groups) {
  const Shape& shape = b.shape(source);
  const auto parameter = [&](std::size_t position) {
    Value vector = ranked_input(b, call, position, 1);
    if (b.shape(vector)[0] == groups && groups != shape[1]) {
      const Value column = reshape(b, vector, {groups, 1});
      vector = reshape(b, expand(b, column, {groups, floor_div(shape[1], groups)}), {shape[1]});
    }
    return per_channel(b, vector, source);
  };
  const Moments statistics = group_moments(b, source, groups);
  const Value scale =
      elementwise(b, Op::Mul, parameter(1), inverse_deviation(b, statistics.variance, epsilon_of(call)));
  return affine(b, elementwise(b, Op::Sub, source, statistics.mean), scale, parameter(2));
}

Value checked_group_norm(Builder& b, const Call& call, Value source, std::int64_t groups) {
  const Dim& channels = b.shape(source)[1];
  b.require(groups > 0 ? is_equal(mod(channels, groups), 0) : Dim(0), "{} channels do not divide into {} groups",
            {channels, groups});
  return group_norm(b, call, source, groups);
}

Results lower_instance_norm(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 3, kMaxRank);
  const Shape& shape = b.shape(source);
  // PyTorch exports a group norm as this operator, on an image that is reshaped to a row for each group.
  const Value image = b.before_reshape(source);
  const Shape& whole = b.shape(image);
  const bool is_grouped = whole.size() > 2 && whole[0] == shape[0] && whole[1].is_constant() &&
                          shape[1].is_constant() && b.shape(call.input(1)) == Shape{shape[1]} &&
                          b.shape(call.input(2)) == Shape{shape[1]} && shape[1] != 0 && whole[1] != 0 &&
                          mod(whole[1], shape[1]) == 0;
  return reshape(b, group_norm(b, call, is_grouped ? image : source, shape[1]), shape);
}

Results lower_group_norm(Builder& b, const Call& call) {
  return checked_group_norm(b, call, ranked_input(b, call, 0, 2, kMaxRank), call.integer("num_groups"));
}

Results lower_fused_group_norm(Builder& b, const Call& call) {
  const int channel_axis = call.flag("channels_last", true) ? 3 : 1;
  const Value source = move_axis(b, ranked_input(b, call, 0, 4), channel_axis, 1);
  const Value result = move_axis(b, checked_group_norm(b, call, source, call.integer("groups")), 1, channel_axis);
  return call.flag("activation") ? elementwise(b, result, [](const Expr& x) { return x * sigmoid(x); }) : result;
}

/// The normalised value, then each row's mean and inverse deviation if the call names outputs 1 or 2.
std::vector<Operand> with_statistics(Builder& b, const Call& call, Value source, const Normalization& normalization) {
  std::vector<Operand> results{layer_norm(b, source, normalization), {}, {}};
  if (!call.wants_output(1) && !call.wants_output(2)) return results;
  const auto [mean, variance] = moments(b, source, axes_from(normalization.first_axis, b.rank(source)));
  const Value spread = normalization.centered ? variance : affine(b, mean, mean, variance);
  results[1] = {convert(b, mean, DType::Float32), DType::Float32};
  results[2] = {convert(b, inverse_deviation(b, spread, normalization.epsilon), DType::Float32), DType::Float32};
  return results;
}

Results lower_layer_norm(Builder& b, const Call& call) {
  return with_statistics(b, call, call.input(0),
                         {.first_axis = axis_of(call, b.rank(call.input(0)), -1),
                          .epsilon = epsilon_of(call),
                          .scale = call.input(1),
                          .bias = call.optional_input(2)});
}

Results lower_rms_norm(Builder& b, const Call& call) {
  const auto results = with_statistics(b, call, call.input(0),
                                       {.first_axis = axis_of(call, b.rank(call.input(0)), -1),
                                        .epsilon = epsilon_of(call),
                                        .centered = false,
                                        .scale = call.input(1)});
  return {Operand(convert(b, results[0].value, b.type(call.input(1))), call.input_type(1)), results[2]};
}

template <bool Centered>
Results lower_skip_norm(Builder& b, const Call& call) {
  Value sum = call.input(0);
  if (const auto bias = call.optional_input(Centered ? 4 : 3)) sum = elementwise(b, Op::Add, sum, *bias);
  sum = elementwise(b, Op::Add, sum, call.input(1));
  auto results = with_statistics(b, call, sum,
                                 {.first_axis = normalize_axis(-1, b.rank(sum)),
                                  .epsilon = call.real("epsilon", 1e-12),
                                  .centered = Centered,
                                  .scale = call.input(2),
                                  .bias = Centered ? call.optional_input(3) : std::nullopt});
  results.emplace_back(sum);
  return results;
}

Results lower_embed_norm(Builder& b, const Call& call) {
  // It tells ONNX Runtime's optimiser whether anything reads the lengths, which are given either way.
  call.ignore({"mask_index_type"});
  const Value tokens = ranked_input(b, call, 0, 2);
  const Shape& shape = b.shape(tokens);
  const Value positions =
      call.has_input(8) ? call.input(8) : b.map({shape[1]}, [](const Index& index) { return index[0]; });
  const auto embed = [&](std::size_t table, Value indices) {
    return gather(b, ranked_input(b, call, table, 2), indices, 0);
  };
  Value sum = embed(2, tokens);
  sum = elementwise(b, Op::Add, sum, embed(3, positions));
  if (call.has_input(1) && call.has_input(4)) sum = elementwise(b, Op::Add, sum, embed(4, call.input(1)));
  const Value result = layer_norm(
      b, sum, {.first_axis = 2, .epsilon = call.real("epsilon", 1e-12), .scale = call.input(5), .bias = call.input(6)});
  const Value lengths = call.has_input(7) ? reduce_axes(b, Op::Add, ranked_input(b, call, 7, 2), {1}, false,
                                                        [](const Expr& x) { return cast(DType::Int32, equal(x, 1)); })
                                          : filled(b, {shape[0]}, 0);
  return {result, lengths, sum};
}

std::vector<int> standardized_axes(const Call& call, int rank) {
  if (call.version < 9) return call.flag("across_channels") ? axes_from(0, rank) : axes_but_channels(rank);
  std::vector<int> axes;
  for (const std::int64_t axis : call.integers("axes", {0, 2, 3})) axes.push_back(normalize_axis(axis, rank));
  return axes.empty() ? axes_from(0, rank) : axes;
}

Results lower_mean_variance_norm(Builder& b, const Call& call) {
  const Value source = float_input(b, call);
  const Moments statistics = moments(b, source, standardized_axes(call, b.rank(source)));
  const Value centered = elementwise(b, Op::Sub, source, statistics.mean);
  if (call.version < 9 && !call.flag("normalize_variance", true)) return centered;
  const double epsilon = call.real("epsilon", 1e-9);
  return elementwise(b, centered, statistics.variance,
                     [&](const Expr& x, const Expr& variance) { return x / (sqrt(variance) + epsilon); });
}

Results lower_lp_norm(Builder& b, const Call& call) {
  const Value source = float_input(b, call);
  const std::int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) refuse("p is {}, but must be 1 or 2", p);
  const Value sums = reduce_axes(b, Op::Add, source, {axis_of(call, b.rank(source), -1)}, true,
                                 [&](const Expr& x) { return p == 1 ? abs(x) : x * x; });
  return elementwise(b, source, sums, [&](const Expr& x, const Expr& sum) {
    return select(equal(sum, 0.0), 0.0, x / (p == 1 ? sum : sqrt(sum)));
  });
}

Results lower_lrn(Builder& b, const Call& call) {
  const std::int64_t size = call.integer("size");
  const double weight = call.real("alpha", 1e-4) / static_cast<double>(size);
  return response_norm(
      b, call.input(0),
      {.size = size, .bias = call.real("bias", 1.0), .weight = weight, .exponent = call.real("beta", 0.75)});
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", lower_batch_norm},
      {"GroupNormalization", lower_group_norm},
      {"InstanceNormalization", lower_instance_norm},
      {"LRN", lower_lrn},
      {"LayerNormalization", lower_layer_norm},
      {"LpNormalization", lower_lp_norm},
      {"MeanVarianceNormalization", lower_mean_variance_norm},
      {"RMSNormalization", lower_rms_norm},
      {"SimplifiedLayerNormalization", lower_rms_norm},
      {"EmbedLayerNormalization", lower_embed_norm, kMicrosoftDomain},
      {"GroupNorm", lower_fused_group_norm, kMicrosoftDomain},
      {"SkipLayerNormalization", lower_skip_norm<true>, kMicrosoftDomain},
      {"SkipSimplifiedLayerNormalization", lower_skip_norm<false>, kMicrosoftDomain},
  };
}

}  // namespace webkiln
