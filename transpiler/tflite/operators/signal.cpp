#include "transpiler/tflite/operators/signal.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/fourier.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/control_flow.h"
#include "transpiler/tflite/coding.h"
#include "transpiler/tflite/operators/families.h"

namespace webkiln::tflite {
namespace {

bool is_complex(const Operand& operand) { return operand.kind == Operand::Kind::Sequence && operand.items.size() == 2; }

Value part_of_input(Builder& b, const Call& call, std::size_t which) {
  if (!is_complex(call.operand(0))) refuse("input 0 must be complex, as RFFT2D gives");
  return require_type(b, tensor_of(call.operand(0).items[which], "a part of input 0"), Elements::Floats);
}

template <std::size_t Which>
Results lower_part(Builder& b, const Call& call) {
  return part_of_input(b, call, Which);
}

Results lower_magnitude(Builder& b, const Call& call) {
  const Value real = part_of_input(b, call, 0);
  return elementwise(b, real, part_of_input(b, call, 1),
                     [](const Expr& x, const Expr& y) { return sqrt(x * x + y * y); });
}

/// Transforms each row and then each column, both cut or padded to the lengths.
Results lower_fourier(Builder& b, const Call& call) {
  const Value source = convert(b, ranked_input(b, call, 0, 2, kMaxRank - 1, Elements::Floats), DType::Float32);
  const Shape lengths = list_input(b, call, 1, {.low = 1});
  if (lengths.size() != 2) refuse("it needs two lengths, but has {}", to_string(lengths));
  const int rank = b.rank(source);
  const Shape leading = part(b.shape(source), 0, rank - 2);
  const Dim count = element_count(leading);
  const Dim height = b.shape(source)[rank - 2];
  const Transform of_rows{.length = lengths[1], .onesided = true};
  const Dim width = of_rows.half();

  Value spectra = fourier_transform(b, reshape(b, source, {count * height, b.shape(source).back(), 1}), of_rows);
  spectra = reshape(b, spectra, {count, height, width, 2});
  // A spectrogram has one row a frame.
  if (height != 1 || lengths[0] != 1) {
    const Value columns = reshape(b, move_axis(b, spectra, 1, 2), {count * width, height, 2});
    spectra = move_axis(
        b, reshape(b, fourier_transform(b, columns, {.length = lengths[0]}), {count, width, lengths[0], 2}), 2, 1);
  }
  const auto take_part = [&](int which) {
    return reshape(b, slice(b, spectra, 3, which, 1), joined({leading, {lengths[0], width}}));
  };
  return Operand::sequence({take_part(0), take_part(1)});
}

}  // namespace

Lowering on_both_parts(Lowering lowering) {
  return [lower = std::move(lowering)](Builder& b, const Call& call) -> Results {
    if (std::ranges::none_of(call.inputs, is_complex)) return lower(b, call);
    const auto on_part = [&](std::size_t which) {
      Call of_part = call;
      for (std::size_t n = 0; n < call.inputs.size(); ++n) {
        if (is_complex(call.inputs[n])) of_part.inputs[n] = call.inputs[n].items[which];
      }
      Results results = lower(b, of_part);
      call.adopt_reads(of_part);
      return results.operands;
    };
    std::vector<Operand> results = on_part(0);
    // A real output, such as a shape, is the same for both.
    if (output_type(call, 0)) return results;
    const std::vector<Operand> imaginary = on_part(1);
    for (std::size_t n = 0; n < results.size(); ++n) results[n] = Operand::sequence({results[n], imaginary.at(n)});
    return results;
  };
}

Rows signal_operators() {
  return {
      {"COMPLEX_ABS", lower_magnitude}, {"IMAG", lower_part<1>}, {"REAL", lower_part<0>}, {"RFFT2D", lower_fourier}};
}

}  // namespace webkiln::tflite
