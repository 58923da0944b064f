#include "transpiler/builder/fourier.h"

#include <bit>
#include <numbers>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The product of two positions in a transform must fit 32 bits.
constexpr std::int64_t kLongestTransform = 1 << 16;
/// The most entries of a transform's matrix that are worth storing to make it a matrix product.
constexpr std::int64_t kLargestBasis = 1 << 23;
/// Up to this length, one product takes less time than two and the reordering between them.
constexpr std::int64_t kLongestProduct = 256;
/// The same for a prime length, whose other way is three transforms of at least twice the length.
constexpr std::int64_t kLongestPrimeProduct = 1024;

/// [length, 2]: the cosine and the sine of each fraction of a turn. Whole quarter turns come out exact.
Value unit_circle(Builder& b, const Dim& length, DType type) {
  return b.map({length, 2}, [&](const Index& index) {
    // A sine is the cosine of three more quarters.
    const Dim quarters = floor_div(index[0] * 4, length) + index[1] * 3;
    const Expr angle = cast(type, mod(index[0] * 4, length)) / cast(type, length) * (std::numbers::pi / 2);
    const Expr size = select(equal(mod(quarters, 2), 0), cos(angle), sin(angle));
    return select(less(mod(quarters + 1, 4), 2), size, -size);
  });
}

/// (first * second) mod length, as an index.
Expr product_modulo(const Dim& first, const Dim& second, const Dim& length) {
  return cast(DType::Int32, cast(DType::UInt32, first) * cast(DType::UInt32, second) % cast(DType::UInt32, length));
}

/// The sums of a transform, before an inverse one is divided by its length.
Value plain_sums(Builder& b, Value lines, const Transform& transform) {
  const Shape shape = b.shape(lines);
  const Dim& length = transform.length;
  const Shape from{min(shape[1], transform.gives_real() ? transform.half() : length), shape[2]};
  const Shape to{transform.onesided && !transform.inverse ? transform.half() : length, transform.gives_real() ? 1 : 2};
  const Value circle = unit_circle(b, length, b.type(lines));
  const auto coefficient = [&](const Index& source, const Index& target) {
    const Expr step = product_modulo(source[0], target[0], length);
    const Expr size = b.load(circle, std::vector<Expr>{step, mod(source[1] + target[1], 2)});
    const Expr value = select(transform.inverse ? less(target[1], source[1]) : less(source[1], target[1]), -size, size);
    // Each bin but the first and the middle one also stands for its missing conjugate.
    return transform.gives_real() ? select(equal(mod(source[0] * 2, length), 0), value, value * 2.0) : value;
  };

  const Value used = slice(b, lines, 1, 0, from[0]);
  const Shape result_shape = inserted(to, 0, shape[0]);
  const Shape basis_shape{element_count(from), element_count(to)};
  if (bounds(element_count(basis_shape)).high > kLargestBasis) {
    return b.map(result_shape, [&](const Index& index) {
      return b.reduce(Op::Add, from, [&](const Index& source) {
        return b.load(used, inserted(source, 0, index[0])) * coefficient(source, part(index, 1));
      });
    });
  }
  const Value basis =
      b.map(joined({from, to}), [&](const Index& at) { return coefficient(part(at, 0, 2), part(at, 2)); });
  return reshape(b, matmul(b, reshape(b, used, {shape[0], basis_shape[0]}), reshape(b, basis, basis_shape)),
                 result_shape);
}

/// One part of a complex product. Each factor gives its real part for 0, and its imaginary part for 1.
using Complex = std::function<Expr(const Dim& part)>;
Expr product_part(const Complex& x, const Complex& y, const Dim& which) {
  const Expr crossed = x(1) * y(1 - which);
  return x(0) * y(which) + select(equal(which, 0), -crossed, crossed);
}

/// The entry of a table of complex numbers at `index`, which lacks the last axis. A table of one part is real.
Complex entry(const Builder& b, Value table, const Index& index) {
  return [&b, table, index](const Dim& which) -> Expr {
    if (b.shape(table).back() == 2) return b.load(table, inserted(index, static_cast<int>(index.size()), which));
    return select(equal(which, 0), b.load(table, inserted(index, static_cast<int>(index.size()), Dim(0))), 0.0);
  };
}

/// `shape` and 2: for each index, the point at `steps(index)` of `length` round the circle, in a transform's direction.
Value turns(Builder& b, const Shape& shape, const Dim& length, bool inverse, DType type,
            const std::function<Expr(const Index&)>& steps) {
  const Value circle = unit_circle(b, length, type);
  return b.map(joined({shape, {2}}), [&](const Index& at) {
    const Expr value = b.load(circle, std::vector<Expr>{steps(at), at.back()});
    return inverse ? value : select(equal(at.back(), 0), value, -value);
  });
}

Value fast_sums(Builder& b, Value lines, bool inverse);

/// Cooley and Tukey's step: transforms down the columns of each line as a matrix, then along its rows.
Value in_two_stages(Builder& b, Value lines, std::int64_t height, bool inverse) {
  const Shape shape = b.shape(lines);
  const Dim width = shape[1].constant() / height;
  const Value columns = move_axis(b, reshape(b, lines, {shape[0], height, width, shape[2]}), 1, 2);
  const Value first = reshape(b, fast_sums(b, reshape(b, columns, {shape[0] * width, height, shape[2]}), inverse),
                              {shape[0], width, height, 2});
  const Value twiddles = turns(b, {height, width}, shape[1], inverse, b.type(lines),
                               [&](const Index& at) { return product_modulo(at[0], at[1], shape[1]); });
  const Value rows = b.map({shape[0], height, width, 2}, [&](const Index& at) {
    return product_part(entry(b, first, {at[0], at[2], at[1]}), entry(b, twiddles, {at[1], at[2]}), at[3]);
  });
  const Value second = fast_sums(b, reshape(b, rows, {shape[0] * height, width, 2}), inverse);
  return reshape(b, move_axis(b, reshape(b, second, {shape[0], height, width, 2}), 1, 2), {shape[0], shape[1], 2});
}

/// Bluestein's way, for a prime length: a convolution with a chirp, by transforms whose length is a power of two.
Value by_convolution(Builder& b, Value lines, bool inverse) {
  const Shape shape = b.shape(lines);
  const Dim& length = shape[1];
  const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length.constant() - 1)));
  const auto chirp_of = [&](bool direction) {
    return turns(b, {length}, length * 2, direction, b.type(lines),
                 [&](const Index& at) { return product_modulo(at[0], at[0], length * 2); });
  };
  const Value chirp = chirp_of(inverse);
  const auto times_chirp = [&](Value source) {
    return b.map({shape[0], length, 2}, [&](const Index& at) {
      return product_part(entry(b, source, {at[0], at[1]}), entry(b, chirp, {at[1]}), at[2]);
    });
  };
  const Value opposite = chirp_of(!inverse);
  const Value kernel = b.map({1, padded, 2}, [&](const Index& at) {
    const Dim distance = min(at[1], padded - at[1]);
    const Expr value = b.load(opposite, Index{min(distance, length - 1), at[2]}) / static_cast<double>(padded);
    return select(less(distance, length), value, 0.0);
  });
  const Value response = fast_sums(b, kernel, false);
  const Value spectra = fast_sums(b, pad(b, times_chirp(lines), {0, 0, 0}, {0, padded - length, 0}), false);
  const Value filtered = b.map({shape[0], padded, 2}, [&](const Index& at) {
    return product_part(entry(b, spectra, {at[0], at[1]}), entry(b, response, {0, at[1]}), at[2]);
  });
  return times_chirp(fast_sums(b, filtered, true));
}

/// The whole transform of lines whose length is known, undivided.
Value fast_sums(Builder& b, Value lines, bool inverse) {
  const std::int64_t length = b.shape(lines)[1].constant();
  std::int64_t height = 1;
  for (std::int64_t divisor = 2; divisor * divisor <= length; ++divisor) {
    if (length % divisor == 0) height = divisor;
  }
  if (length <= (height == 1 ? kLongestPrimeProduct : kLongestProduct)) {
    return plain_sums(b, lines, {.length = length, .inverse = inverse});
  }
  return height == 1 ? by_convolution(b, lines, inverse) : in_two_stages(b, lines, height, inverse);
}

/// `lines` cut or padded to the transform's length, with the conjugates that half a spectrum leaves out.
Value whole_lines(Builder& b, Value lines, const Transform& transform) {
  const Shape shape = b.shape(lines);
  const Dim wanted = transform.gives_real() ? transform.half() : transform.length;
  const Value given = pad(b, lines, {0, 0, 0}, {0, wanted - shape[1], 0});
  if (!transform.gives_real()) return given;
  return b.map({shape[0], transform.length, shape[2]}, [&](const Index& at) {
    const Expr value = b.load(given, Index{at[0], min(at[1], transform.length - at[1]), at[2]});
    return select(equal(at[2], 1) & less_equal(wanted, at[1]), -value, value);
  });
}

Value sums_of(Builder& b, Value lines, const Transform& transform) {
  const Dim& length = transform.length;
  if (!length.is_constant() || !b.shape(lines)[2].is_constant() || length.constant() <= kLongestProduct) {
    return plain_sums(b, lines, transform);
  }
  const Value sums = fast_sums(b, whole_lines(b, lines, transform), transform.inverse);
  if (transform.gives_real()) return slice(b, sums, 2, 0, 1);
  return transform.onesided ? slice(b, sums, 1, 0, transform.half()) : sums;
}

}  // namespace

Value fourier_transform(Builder& b, Value lines, const Transform& transform) {
  const Dim parts = b.shape(lines)[2];
  const Dim& length = transform.length;
  if (!is_float(b.type(lines))) fail(Fault::Model, "the signal must hold floats");
  b.require(is_less(0, parts) * is_less(parts, 3), "the last extent must be 1 or 2, not {}", {parts});
  b.require(is_less(0, length) * is_less(length, kLongestTransform + 1),
            "a transform's length must be from 1 to {}, not {}", {kLongestTransform, length});
  const Value sums = sums_of(b, lines, transform);
  if (!transform.inverse) return sums;
  return elementwise(b, sums, [&](const Expr& sum) { return sum / cast(sum.type(), length); });
}

}  // namespace webkiln
