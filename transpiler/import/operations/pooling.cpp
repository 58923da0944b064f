#include "transpiler/import/operations/pooling.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/operations/checks.h"

namespace webkiln {

Pool::Pool(Builder& b, Value source, Slides slides)
    : b_(b), source_(source), extents_(part(b.shape(source), 2)), slides_(std::move(slides)) {}

Value Pool::maximum() const {
  return map([&](const Index& index) { return fold(Op::Max, index, [&](const Index& at) { return load(at); }); });
}

Value Pool::average(bool counts_padding) const {
  const DType type = b_.type(require_type(b_, source_, Elements::Floats));
  return map([&](const Index& index) {
    const Expr sum = fold(Op::Add, index, [&](const Index& at) { return load(at); });
    return sum / cast(type, tap_count(index, counts_padding));
  });
}

Value Pool::map(const std::function<Expr(const Index&)>& element) const {
  return b_.map(joined({part(b_.shape(source_), 0, 2), window_counts(slides_)}), element);
}

Expr Pool::fold(Op combine, const Index& index, const std::function<Expr(const Index&)>& element) const {
  return b_.reduce(combine, window_sizes(slides_), [&](const Index& tap) {
    const Index position = tap_position(slides_, part(index, 2), tap);
    Expr is_inside = number(DType::Bool, 1);
    for (std::size_t n = 0; n < slides_.size(); ++n) {
      if (overhangs(n, 0, extents_[n])) is_inside = is_inside & within(position[n], extents_[n]);
    }
    const Expr value = element(joined({part(index, 0, 2), position}));
    return branch(is_inside, value, identity_of(combine, value.type()));
  });
}

Expr Pool::load(const Index& position) const { return b_.load(source_, position); }

Expr Pool::tap_count(const Index& index, bool with_padding) const {
  Expr count = 1;
  for (std::size_t n = 0; n < slides_.size(); ++n) {
    const Slide& slide = slides_[n];
    const Dim low = with_padding ? -slide.pad_before : Dim(0);
    const Dim high = with_padding ? extents_[n] + slide.pad_after : extents_[n];
    const Dim first = slide.position(index[2 + n], 0);
    const Dim taps =
        min(ceil_div(high - first, slide.dilation), slide.size) - max(ceil_div(low - first, slide.dilation), 0);
    count = count * (overhangs(n, low, high) ? max(taps, 1) : slide.size);
  }
  return count;
}

bool Pool::overhangs(std::size_t n, const Dim& low, const Dim& high) const {
  const Slide& slide = slides_[n];
  return !provably_at_most(low, slide.position(0, 0)) ||
         !provably_less(slide.position(slide.count - 1, slide.size - 1), high);
}

}  // namespace webkiln
