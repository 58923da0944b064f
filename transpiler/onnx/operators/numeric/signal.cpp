#include <numbers>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/fourier.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/axis_view.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

/// `spectra` [rows, bins, 2], with each imaginary part of exactly zero made the least bit positive.
///
/// ONNX has no atan2, so PyTorch exports a phase as atan(imaginary / real), plus pi or minus pi as the imaginary part
/// is positive or not. On the real axis that gives -pi for PyTorch's pi, and NaN for an empty bin. An FFT's rounding
/// keeps bins off that axis, but plain sums land on it.
Value off_the_real_axis(Builder& b, Value spectra) {
  // Far below any rounding error, and still clear of the numbers that a GPU flushes to zero.
  constexpr double kTrace = 1e-30;
  return b.map(b.shape(spectra), [&](const Index& index) {
    const Expr part = b.load(spectra, index);
    return select(equal(index[2], 1) & equal(part, 0.0), kTrace, part);
  });
}

Value transform_lines(Builder& b, Value lines, const Transform& transform) {
  const Value transformed = fourier_transform(b, lines, transform);
  return transform.inverse ? transformed : off_the_real_axis(b, transformed);
}

Results lower_dft(Builder& b, const Call& call) {
  const Value x = ranked_input(b, call, 0, 2, kMaxRank);
  const int signal_rank = b.rank(x) - 1;
  Dim axis = call.version < 20 ? call.integer("axis", 1) : -2;
  if (call.has_input(2)) axis = integer_input(b, call, 2);
  b.require(1 - is_equal(axis, -1), "the axis must not be the last, which holds the parts of a complex number");
  const AxisView view(b, part(b.shape(x), 0, signal_rank), axis + is_less(axis, 0), signal_rank);
  Transform transform{.length = view.length, .inverse = call.flag("inverse"), .onesided = call.flag("onesided")};
  if (transform.gives_real()) transform.length = (view.length - 1) * 2;
  if (call.has_input(1)) transform.length = integer_input(b, call, 1, {.low = 1});

  const Dim& parts = b.shape(x).back();
  const Value swapped = move_axis(b, reshape(b, x, {view.outer, view.length, view.inner, parts}), 1, 2);
  const Value lines = transform_lines(b, reshape(b, swapped, {view.outer * view.inner, view.length, parts}), transform);
  const Shape& shape = b.shape(lines);
  const Value back = move_axis(b, reshape(b, lines, {view.outer, view.inner, shape[1], shape[2]}), 2, 1);
  return reshape(b, back, joined({view.with_length(shape[1]), {shape[2]}}));
}

Results lower_stft(Builder& b, const Call& call) {
  Value signal = ranked_input(b, call, 0, 2, 3);
  if (b.rank(signal) == 2) signal = reshape(b, signal, inserted(b.shape(signal), 2, 1));
  const Shape& shape = b.shape(signal);
  const Dim hop = integer_input(b, call, 1, {.low = 1});
  Dim length = call.has_input(3) ? integer_input(b, call, 3, {.low = 1}) : shape[1];
  const std::optional<Value> window = call.optional_input(2);
  if (window) {
    common_type(b, {signal, *window});
    const Dim& size = b.shape(ranked_input(b, call, 2, 1))[0];
    length = call.has_input(3) ? unify(b, length, size, "frame_length and the window's length") : size;
  }
  b.require(is_less(length, shape[1] + 1), "a frame of {} is longer than the signal of {}", {length, shape[1]});
  const Dim count = floor_div(shape[1] - length, hop) + 1;
  const Value frames = b.map({shape[0], count, length, shape[2]}, [&](const Index& index) {
    const Expr sample = b.load(signal, Index{index[0], index[1] * hop + index[2], index[3]});
    return window ? sample * b.load(*window, Index{index[2]}) : sample;
  });
  const Value spectra = transform_lines(b, reshape(b, frames, {shape[0] * count, length, shape[2]}),
                                        {.length = length, .onesided = call.flag("onesided", true)});
  return reshape(b, spectra, {shape[0], count, b.shape(spectra)[1], 2});
}

Results lower_hamming_window(Builder& b, const Call& call) {
  const bool has_coefficients = call.version >= 29;
  const double alpha = has_coefficients ? call.real("alpha", 0.54) : 25.0 / 46;
  const double beta = has_coefficients ? call.real("beta", 0.46) : 21.0 / 46;
  const Dim size = integer_input(b, call, 0, {.low = 0});
  const Dim period = call.flag("periodic", true) ? size : size - 1;
  const DType type = type_attribute(call, "output_datatype", DType::Float32);
  const DType real = type == DType::Float64 ? type : DType::Float32;
  const Value window = b.map({size}, [&](const Index& index) {
    const Expr angle = cast(real, index[0]) / cast(real, period) * (2 * std::numbers::pi);
    return cast(compute_type(type), alpha - beta * cos(angle));
  });
  return Operand(window, type);
}

Results lower_mel_weight_matrix(Builder& b, const Call& call) {
  constexpr double kBreakHertz = 700;
  const Dim bands = integer_input(b, call, 0, {.low = 0});
  const Dim length = integer_input(b, call, 1, {.low = 1});
  const auto real = [](const Expr& value) { return cast(DType::Float32, value); };
  // The mel scale's constant factor cancels on the way back to hertz.
  const auto mel_of_input = [&](std::size_t input) {
    return log(1.0 + real(scalar_input(b, call, input)) / kBreakHertz);
  };
  const Expr low = mel_of_input(3);
  const Expr step = (mel_of_input(4) - low) / real(bands + 2);
  const Expr rate = real(scalar_input(b, call, 2));
  const Value edges = b.map({bands + 2}, [&](const Index& index) {
    return floor(real(length + 1) * kBreakHertz * (exp(low + step * real(index[0])) - 1.0) / rate);
  });
  const DType type = type_attribute(call, "output_datatype", DType::Float32);
  const Value weights = b.map({floor_div(length, 2) + 1, bands}, [&](const Index& index) {
    const auto edge = [&](int offset) { return b.load(edges, Index{index[1] + offset}); };
    const Expr bin = real(index[0]);
    const Expr foot = select(less(bin, edge(1)), edge(0), edge(2));
    const Expr slope = select(equal(foot, edge(1)), 0.0, max((bin - foot) / (edge(1) - foot), 0.0));
    return cast(compute_type(type), select(equal(bin, edge(1)), 1.0, slope));
  });
  return Operand(weights, type);
}

}  // namespace

Operators signal_operators() {
  return {
      {"DFT", lower_dft},
      {"HammingWindow", lower_hamming_window},
      {"MelWeightMatrix", lower_mel_weight_matrix},
      {"STFT", lower_stft},
  };
}

}  // namespace webkiln
