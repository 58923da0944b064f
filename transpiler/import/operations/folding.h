#pragma once

#include <functional>
#include <vector>

#include "transpiler/builder/builder.h"

namespace webkiln {

/// Folds some axes of a shape. They may arrive at run time, so every axis is split in two: the part that is kept and
/// the part that is folded, one of which has an extent of 1.
class Folding {
 public:
  using Formula = std::function<Expr(const Expr&)>;

  /// With `keeps_axes`, results have an extent of 1 on each folded axis. Otherwise they lack it.
  Folding(Builder& b, const Shape& shape, std::vector<Dim> axes, bool keeps_axes);

  /// Folds `source` with Add, Mul, Min or Max, in its own type. `before` changes each element, and `after` each total.
  [[nodiscard]] Value reduce(Op combine, Value source, const Formula& before = {}, const Formula& after = {}) const;
  [[nodiscard]] Value mean(Value source) const;

  // The parts of those, for other reductions.

  /// The fold of `element` over what `source` holds for one position of the result.
  [[nodiscard]] Expr fold(Op combine, Value source, const Index& index, const Formula& element = {}) const;
  /// A value with an extent of 1 on each folded axis.
  [[nodiscard]] Value map(const std::function<Expr(const Index&)>& element) const { return b_.map(kept_, element); }
  [[nodiscard]] Value result(const std::function<Expr(const Index&)>& element) const;

 private:
  Builder& b_;
  bool keeps_axes_;
  std::vector<Dim> axes_;
  Shape kept_;
  Shape folded_;
};

/// The running Add or Mul along `axis`, which may be negative or arrive at run time. An `exclusive` total leaves out
/// the element at its own position.
Value accumulate(Builder& b, Op combine, Value source, const Dim& axis, bool exclusive, bool reverse);

}  // namespace webkiln
