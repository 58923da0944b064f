#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transpiler/ir/identity.h"

namespace webkiln {

struct Atom;
/// Interned: see intern_table.h.
using AtomRef = std::shared_ptr<const Atom>;

/// Inclusive bounds. The ends of int64 stand for "unbounded".
struct Interval {
  static constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();
  std::int64_t low = -kUnbounded;
  std::int64_t high = kUnbounded;
};

/// What a symbol is tuned for when nothing more is known of it: a length, or the side of an image.
inline constexpr std::int64_t kTypicalExtent = 128;

/// A coefficient times a sorted, non-empty product of atoms.
struct Term {
  std::int64_t coefficient = 0;
  std::vector<AtomRef> factors;
};

/// An integer known as a polynomial, in canonical form, over symbols and loop axes.
///
/// Tensor extents and the index arithmetic inside kernels are both Dims, so one simplifier serves both. There is no
/// modulo atom: `x mod d` is `x - d * (x / d)`, which makes a flat index that is split and joined again cancel exactly.
/// A coefficient that leaves int64 throws a model Error, so saturate sentinels such as INT64_MAX before doing sums.
class Dim {
 public:
  Dim(std::int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor): numbers are Dims
  Dim(std::int64_t constant, std::vector<Term> terms);

  /// A number that is bound at run time. `Graph::new_symbol` hands out the ids. The name is only for people.
  /// The id alone says which symbol it is, so a symbol equals itself under a narrower range.
  static Dim symbol(int id, std::string name, Interval range = {.low = 0}, std::int64_t typical = kTypicalExtent);
  /// A loop variable in [0, extent). An extent of 1 gives the constant 0.
  static Dim axis(int id, const Dim& extent);

  [[nodiscard]] bool is_constant() const { return terms_ == nullptr; }
  /// The constant term: the whole value when `is_constant()`.
  [[nodiscard]] std::int64_t constant() const { return constant_; }
  [[nodiscard]] std::span<const Term> terms() const;
  /// The atom, if this is exactly one atom.
  [[nodiscard]] const Atom* as_atom() const;

  /// Structural: equal Dims have equal values, but unequal ones may too.
  bool operator==(const Dim& other) const;
  /// An order by structure, for containers. It says nothing about values; see `provably_less`.
  std::strong_ordering operator<=>(const Dim& other) const;

 private:
  std::int64_t constant_;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Atom {
  enum class Kind : std::uint8_t { Symbol, Axis, FloorDiv, Min, Max, Broadcast };
  Kind kind = Kind::Symbol;
  int id = 0;        ///< Of a Symbol or an Axis.
  std::string name;  ///< Of a Symbol.
  Dim left;          ///< The first operand, or an Axis's extent.
  Dim right;
  Interval range;
  /// The value that `estimate` takes a variable at.
  std::int64_t typical = kTypicalExtent;
  Identity identity;
  bool has_axis = false;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
/// Rounds towards minus infinity. Dividing by zero gives zero, since extents may be zero.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim mod(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
Dim clamp(const Dim& value, const Dim& low, const Dim& high);
/// The extent that `a` and `b` broadcast to: `b` where `a` is 1, else `a`.
Dim broadcast(const Dim& a, const Dim& b);
/// 1 where the relation holds, else 0.
Dim is_less(const Dim& a, const Dim& b);
Dim is_equal(const Dim& a, const Dim& b);
/// `condition` is 0 or 1.
Dim choose(const Dim& condition, const Dim& if_one, const Dim& if_zero);
/// The quotient, if `b` divides `a` as a polynomial.
std::optional<Dim> exact_div(const Dim& a, const Dim& b);

Interval bounds(const Dim& dim);
bool provably_less(const Dim& a, const Dim& b);
bool provably_at_most(const Dim& a, const Dim& b);

bool has_axis(const Dim& dim);
bool has_axis(const Dim& dim, int axis_id);
/// How far `dim` moves when the axis moves by one, if that is the same everywhere along the axis.
std::optional<Dim> stride_along(const Dim& dim, int axis_id);

/// Gives the replacement of a Symbol or Axis atom, or nothing to keep it.
using Substitution = std::function<std::optional<Dim>(const Atom&)>;
Dim substitute(const Dim& dim, const Substitution& replacement);
/// Calls `visit` for every Symbol and Axis in `dim`. It does not enter an axis's extent.
void for_each_variable(const Dim& dim, const std::function<void(const Atom&)>& visit);
std::int64_t evaluate(const Dim& dim, const std::function<std::int64_t(const Atom&)>& value_of_variable);

std::string to_string(const Dim& dim);

}  // namespace webkiln
