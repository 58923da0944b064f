// A quantised layer rounds its result to a code, so a difference in the last bit can move a code by a whole step, which
// moves many in the next layer. Each formula here therefore rounds just where LiteRT's kernels do.

#include "transpiler/tflite/operators/quantized.h"

#include <cmath>

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/operations/quantization.h"
#include "transpiler/tflite/schema.h"

namespace webkiln::tflite {
namespace {

struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Nothing for an activation that does more than clamp.
std::optional<Bounds> bounds_of(std::int64_t activation) {
  if (activation < 0 || activation > static_cast<int>(Activation::Tanh)) {
    refuse("the activation number {} is not supported", activation);
  }
  switch (static_cast<Activation>(activation)) {
    case Activation::None: return Bounds{};
    case Activation::Relu: return Bounds{.low = 0};
    case Activation::ReluOfOne: return Bounds{-1, 1};
    case Activation::Relu6: return Bounds{0, 6};
    case Activation::Tanh: break;
  }
  return std::nullopt;
}

Expr within_bounds(Expr x, const Bounds& bounds) {
  if (std::isfinite(bounds.low)) x = max(x, number(x.type(), bounds.low));
  return std::isfinite(bounds.high) ? min(x, number(x.type(), bounds.high)) : x;
}

/// The steps that a coding can hold.
Bounds range_of(const Coding& coding) {
  const double span = std::ldexp(1, bit_width(coding.type));
  const double low = (is_unsigned(coding.type) ? 0 : -span / 2) - coding.zero_point();
  return {low, low + span - 1};
}

class QuantizedCall {
 public:
  QuantizedCall(Builder& b, const Call& call, Takes takes) : b_(b), call_(call), takes_(takes) {
    if (takes == Takes::SameSteps && !shared_coding(call)) takes_ = Takes::Reals;
    if (takes == Takes::OwnSteps && !is_in_steps(call)) takes_ = Takes::Reals;
  }

  Results lower(const Lowering& lowering) {
    Call on_floats = call_;
    for (std::size_t n = 0; n < call_.inputs.size() && takes_ != Takes::Codes; ++n) {
      const auto coding = coding_of(call_, Side::Input, n);
      if (!coding || call_.inputs[n].kind != Operand::Kind::Tensor) continue;
      on_floats.inputs[n] = {float_input(call_.inputs[n], *coding), DType::Float32};
    }
    Results results = lowering(b_, on_floats);
    call_.adopt_reads(on_floats);
    for (std::size_t n = 0; n < results.operands.size(); ++n) {
      Operand& result = results.operands[n];
      if (result.kind == Operand::Kind::Tensor) result = finish(result, n);
    }
    return results;
  }

 private:
  [[nodiscard]] Value parameter(Value codes, const Coding& coding, const std::vector<double>& values) const {
    if (std::ranges::count(values, values[0]) == std::ssize(values)) {
      return b_.constant(Tensor::of_floats(DType::Float32, {}, {values[0]}));
    }
    unify(b_, b_.shape(codes)[normalize_axis(coding.axis, b_.rank(codes))], std::ssize(values),
          "a quantised tensor's channels and its scales");
    return b_.constant(Tensor::of_floats(DType::Float32, {std::ssize(values)}, values));
  }

  [[nodiscard]] Value float_input(const Operand& input, const Coding& coding) const {
    // So codes are computed only where they leave the model.
    if (input.steps && coding.is_uniform()) {
      if (takes_ != Takes::Reals) return *input.steps;
      return elementwise(b_, *input.steps, [&](const Expr& steps) { return steps * coding.scales[0]; });
    }
    const Value codes = input.value;
    Quantized source{.codes = codes};
    if (takes_ == Takes::Reals) source.scale = parameter(codes, coding, coding.scales);
    if (std::ranges::any_of(coding.zero_points, [](std::int64_t zero) { return zero != 0; })) {
      source.zero_point = parameter(codes, coding, {coding.zero_points.begin(), coding.zero_points.end()});
    }
    return dequantize(b_, source, {.axis = coding.axis});
  }

  Operand finish(const Operand& result, std::size_t position) {
    const std::int64_t activation = position == 0 ? call_.integer("activation", 0) : 0;
    const auto coding = takes_ == Takes::Codes ? std::nullopt : coding_of(call_, Side::Output, position);
    if (coding) return codes_for(convert(b_, result.value, DType::Float32), *coding, activation);
    Value value = result.value;
    if (activation != 0) value = elementwise(b_, value, [&](const Expr& x) { return activate(activation, x); });
    const std::optional<DType> type = output_type(call_, position);
    if (!type) return {value, result.type};
    return {convert(b_, value, compute_type(*type)), type};
  }

  [[nodiscard]] Operand codes_for(Value result, const Coding& coding, std::int64_t activation) const {
    if (!coding.is_uniform()) refuse("its output has a scale for each channel, which only a constant may have");
    const std::optional<Bounds> clamps = bounds_of(activation);
    if (!clamps) refuse("a quantised output cannot have a fused tanh");
    const Bounds range = range_of(coding);
    const auto step_of = [&](double real) {
      return std::clamp<double>(std::round(static_cast<float>(real) / coding.scale()), range.low, range.high);
    };
    const Bounds bounds{step_of(clamps->low), step_of(clamps->high)};
    Value steps = result;
    if (takes_ != Takes::SameSteps || activation != 0) {
      steps = elementwise(b_, result, [&](const Expr& x) {
        return within_bounds(round(takes_ == Takes::Reals ? x * double{1 / coding.scale()} : x), bounds);
      });
    }
    Operand codes =
        elementwise(b_, steps, [&](const Expr& x) { return cast(compute_type(coding.type), x + coding.zero_point()); });
    codes.type = compute_type(coding.type);
    codes.steps = steps;
    return codes;
  }

  Builder& b_;
  const Call& call_;
  Takes takes_;
};

}  // namespace

Lowering with_quantization(const Row& row) {
  return [row](Builder& b, const Call& call) { return QuantizedCall(b, call, row.takes).lower(row.lower); };
}

bool is_in_steps(const Call& call) {
  const auto input = coding_of(call, Side::Input, 0);
  const auto output = coding_of(call, Side::Output, 0);
  return input && input->is_uniform() && output && output->is_uniform() &&
         (call.inputs.size() == 1 || coding_of(call, Side::Input, 1));
}

std::optional<Coding> shared_coding(const Call& call) {
  std::optional<Coding> shared = coding_of(call, Side::Output, 0);
  if (!shared || !shared->is_uniform()) return std::nullopt;
  int sharing = 0;
  for (std::size_t n = 0; n < call.inputs.size(); ++n) {
    const auto coding = coding_of(call, Side::Input, n);
    if (coding && coding != shared) return std::nullopt;
    sharing += static_cast<int>(coding.has_value());
  }
  for (std::size_t n = 1; n < call.outputs.size(); ++n) {
    const auto coding = coding_of(call, Side::Output, n);
    if (coding && coding != shared) return std::nullopt;
  }
  return sharing > 0 ? shared : std::nullopt;
}

Expr activate(std::int64_t activation, const Expr& x) {
  const std::optional<Bounds> bounds = bounds_of(activation);
  if (x.type() == DType::Bool || (!bounds && !is_float(x.type()))) {
    refuse("its activation cannot be applied to {}", name_of(x.type()));
  }
  return bounds ? within_bounds(x, *bounds) : tanh(x);
}

}  // namespace webkiln::tflite
