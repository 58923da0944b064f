#pragma once

#include <functional>

#include "transpiler/builder/convolution.h"

namespace webkiln {

/// Windows over the spatial axes of an image [N, C, ...].
class Pool {
 public:
  Pool(Builder& b, Value source, Slides slides);

  [[nodiscard]] Value maximum() const;
  /// With `counts_padding`, the padding under a window counts as zeros. Otherwise it is left out.
  [[nodiscard]] Value average(bool counts_padding = false) const;

  // The parts of those, for other pools.

  /// A value with an element for each window.
  [[nodiscard]] Value map(const std::function<Expr(const Index&)>& element) const;
  /// Folds `element` over the positions of the source under the window at `index`, leaving out the padding.
  [[nodiscard]] Expr fold(Op combine, const Index& index, const std::function<Expr(const Index&)>& element) const;
  [[nodiscard]] Expr load(const Index& position) const;

 private:
  /// How many taps of the window at `index` fall on the source, or on it and its padding.
  [[nodiscard]] Expr tap_count(const Index& index, bool with_padding) const;
  /// Whether any window may reach outside [low, high) along this spatial axis.
  [[nodiscard]] bool overhangs(std::size_t n, const Dim& low, const Dim& high) const;

  Builder& b_;
  Value source_;
  Shape extents_;
  Slides slides_;
};

}  // namespace webkiln
