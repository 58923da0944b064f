// The polynomial itself: canonical form, sums, products and traversal.

#include "transpiler/ir/dim.h"

#include <algorithm>
#include <utility>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/intern_table.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

[[noreturn]] void overflow() { fail(Fault::Model, "a shape or an index does not fit in 64 bits"); }

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

bool same_atom(const AtomRef& a, const AtomRef& b) { return a->identity == b->identity; }
bool same_factors(const Term& a, const Term& b) { return std::ranges::equal(a.factors, b.factors, same_atom); }

/// Where two things first differ: in a number, which gives `order`, or else in two atoms that are yet to be ordered.
struct Difference {
  std::strong_ordering order = std::strong_ordering::equal;
  const Atom* first = nullptr;
  const Atom* second = nullptr;

  explicit operator bool() const { return std::is_neq(order) || first != nullptr; }
};

Difference difference_of_factors(const Term& a, const Term& b) {
  // Terms of a higher degree come first, as dividing polynomials needs.
  if (const auto order = b.factors.size() <=> a.factors.size(); std::is_neq(order)) return {order};
  const auto [x, y] = std::ranges::mismatch(a.factors, b.factors, same_atom);
  return x == a.factors.end() ? Difference{} : Difference{.first = x->get(), .second = y->get()};
}

Difference difference_of(const Dim& a, const Dim& b) {
  if (const auto order = a.constant() <=> b.constant(); std::is_neq(order)) return {order};
  if (const auto order = a.terms().size() <=> b.terms().size(); std::is_neq(order)) return {order};
  for (std::size_t i = 0; i < a.terms().size(); ++i) {
    if (const auto order = a.terms()[i].coefficient <=> b.terms()[i].coefficient; std::is_neq(order)) return {order};
    if (const Difference difference = difference_of_factors(a.terms()[i], b.terms()[i])) return difference;
  }
  return {};
}

/// Follows a difference down to a number. Equal parts are known by their identity, so this takes one path, in a loop.
std::strong_ordering order_of(Difference difference) {
  while (difference.first != nullptr) {
    const Atom& a = *difference.first;
    const Atom& b = *difference.second;
    if (const auto order = std::tie(a.kind, a.id) <=> std::tie(b.kind, b.id); std::is_neq(order)) return order;
    difference = difference_of(a.left, b.left);
    if (!difference) difference = difference_of(a.right, b.right);
  }
  return difference.order;
}

bool term_precedes(const Term& a, const Term& b) { return std::is_lt(order_of(difference_of_factors(a, b))); }

struct AtomRules {
  static std::uint64_t hash(const Atom& atom) {
    return mix(mix(mix(hash_of(atom.left), hash_of(atom.right)), static_cast<std::uint64_t>(atom.kind)), atom.id);
  }
  static bool same_structure(const Atom& a, const Atom& b) {
    return a.kind == b.kind && a.id == b.id && a.left == b.left && a.right == b.right;
  }
  static bool same_notes(const Atom& a, const Atom& b) {
    return a.name == b.name && a.range.low == b.range.low && a.range.high == b.range.high && a.typical == b.typical &&
           webkiln::same_notes(a.left, b.left) && webkiln::same_notes(a.right, b.right);
  }
};
using AtomTable = InternTable<Atom, AtomRules>;

Dim apply_atom(Atom::Kind kind, const Dim& left, const Dim& right) {
  switch (kind) {
    case Atom::Kind::FloorDiv: return floor_div(left, right);
    case Atom::Kind::Min: return min(left, right);
    case Atom::Kind::Max: return max(left, right);
    default: return broadcast(left, right);
  }
}

Dim substitute_atom(const AtomRef& atom, const Substitution& replacement) {
  if (is_variable(*atom)) {
    if (auto replaced = replacement(*atom)) return *replaced;
    if (atom->kind == Atom::Kind::Symbol) return dim_of(atom);
  }
  const Dim left = substitute(atom->left, replacement);
  const Dim right = substitute(atom->right, replacement);
  if (left == atom->left && right == atom->right) return dim_of(atom);
  return atom->kind == Atom::Kind::Axis ? Dim::axis(atom->id, left) : apply_atom(atom->kind, left, right);
}

bool atom_has_axis(const Atom& atom, int axis_id) {
  if (!atom.has_axis) return false;
  if (atom.kind == Atom::Kind::Axis) return atom.id == axis_id;
  return has_axis(atom.left, axis_id) || has_axis(atom.right, axis_id);
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::Symbol: return atom.name;
    case Atom::Kind::Axis: return text("i{}", atom.id);
    case Atom::Kind::FloorDiv: return text("floor_div({}, {})", to_string(atom.left), to_string(atom.right));
    case Atom::Kind::Min: return text("min({}, {})", to_string(atom.left), to_string(atom.right));
    case Atom::Kind::Max: return text("max({}, {})", to_string(atom.left), to_string(atom.right));
    default: return text("broadcast({}, {})", to_string(atom.left), to_string(atom.right));
  }
}

}  // namespace

std::strong_ordering compare_atoms(const Atom& a, const Atom& b) {
  return a.identity == b.identity ? std::strong_ordering::equal : order_of({.first = &a, .second = &b});
}

Dim dim_of(const AtomRef& atom) { return {0, {Term{1, {atom}}}}; }

Dim dim_of(const Term& term) { return term.factors.empty() ? Dim(term.coefficient) : Dim(0, {term}); }

Dim make_atom(Atom atom) {
  if (atom.range.low == atom.range.high && !is_variable(atom)) return atom.range.low;
  atom.has_axis = atom.kind == Atom::Kind::Axis || has_axis(atom.left) || has_axis(atom.right);
  return dim_of(AtomTable::intern(std::move(atom)));
}

std::size_t live_atom_count() { return AtomTable::size(); }

Dim::Dim(std::int64_t constant, std::vector<Term> terms) : constant_(constant) {
  // Like terms may differ in their symbols' ranges, and which of them survives must not depend on the library's sort.
  if (!std::ranges::is_sorted(terms, term_precedes)) std::ranges::stable_sort(terms, term_precedes);
  for (std::size_t first = 0, next = 1; next < terms.size(); ++next) {
    if (same_factors(terms[first], terms[next])) {
      terms[first].coefficient = checked_add(terms[first].coefficient, std::exchange(terms[next].coefficient, 0));
    } else {
      first = next;
    }
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
}

Dim Dim::symbol(int id, std::string name, Interval range, std::int64_t typical) {
  // Symbols reach kernels as Int32s. Knowing so lets "to the end" sentinels vanish from a slice's bounds.
  range = {.low = std::max<std::int64_t>(range.low, INT32_MIN), .high = std::min<std::int64_t>(range.high, INT32_MAX)};
  return make_atom({.kind = Atom::Kind::Symbol, .id = id, .name = std::move(name), .range = range, .typical = typical});
}

Dim Dim::axis(int id, const Dim& extent) {
  if (extent == 1) return 0;
  const std::int64_t last = std::clamp<std::int64_t>(bounds(extent).high, 2, INT32_MAX) - 1;
  return make_atom({.kind = Atom::Kind::Axis, .id = id, .left = extent, .range = {.low = 0, .high = last}});
}

std::span<const Term> Dim::terms() const { return terms_ ? std::span(*terms_) : std::span<const Term>(); }

const Atom* Dim::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

bool Dim::operator==(const Dim& other) const {
  return constant_ == other.constant_ && (terms_ == other.terms_ || !difference_of(*this, other));
}

std::strong_ordering Dim::operator<=>(const Dim& other) const { return order_of(difference_of(*this, other)); }

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && a.constant() == 0) return b;
  if (b.is_constant() && b.constant() == 0) return a;
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  std::ranges::merge(a.terms(), b.terms(), std::back_inserter(terms), term_precedes);
  return {checked_add(a.constant(), b.constant()), std::move(terms)};
}

Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && a.constant() == 1) return b;
  if (b.is_constant() && b.constant() == 1) return a;
  constexpr std::size_t kMostTerms = 4096;
  if (a.terms().size() * b.terms().size() > kMostTerms) {
    fail(Fault::Model, "a symbolic shape has grown past {} terms; pin some dimensions with --dim", kMostTerms);
  }
  std::vector<Term> terms;
  for (const auto& [scaled, scale] : {std::pair(&a, b.constant()), std::pair(&b, a.constant())}) {
    if (scale == 0) continue;
    for (const Term& term : scaled->terms()) terms.push_back({checked_multiply(term.coefficient, scale), term.factors});
  }
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) {
      Term product{checked_multiply(x.coefficient, y.coefficient), {}};
      std::ranges::merge(x.factors, y.factors, std::back_inserter(product.factors), atom_precedes);
      terms.push_back(std::move(product));
    }
  }
  return {checked_multiply(a.constant(), b.constant()), std::move(terms)};
}

bool has_axis(const Dim& dim) {
  return std::ranges::any_of(dim.terms(), [](const Term& term) {
    return std::ranges::any_of(term.factors, [](const AtomRef& atom) { return atom->has_axis; });
  });
}

bool has_axis(const Dim& dim, int axis_id) {
  return std::ranges::any_of(dim.terms(), [&](const Term& term) {
    return std::ranges::any_of(term.factors, [&](const AtomRef& atom) { return atom_has_axis(*atom, axis_id); });
  });
}

std::optional<Dim> stride_along(const Dim& dim, int axis_id) {
  Dim stride;
  for (Term term : dim.terms()) {
    const auto moves = [&](const AtomRef& atom) { return atom_has_axis(*atom, axis_id); };
    const auto moving = std::ranges::find_if(term.factors, moves);
    if (moving == term.factors.end()) continue;
    if ((*moving)->kind != Atom::Kind::Axis || std::erase_if(term.factors, moves) != 1) return std::nullopt;
    stride = stride + dim_of(term);
  }
  return stride;
}

Dim substitute(const Dim& dim, const Substitution& replacement) {
  Dim sum = dim.constant();
  for (const Term& term : dim.terms()) {
    Dim product = term.coefficient;
    for (const AtomRef& atom : term.factors) product = product * substitute_atom(atom, replacement);
    sum = sum + product;
  }
  return sum;
}

void for_each_variable(const Dim& dim, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : dim.terms()) {
    for (const AtomRef& atom : term.factors) {
      if (is_variable(*atom)) {
        visit(*atom);
      } else {
        for_each_variable(atom->left, visit);
        for_each_variable(atom->right, visit);
      }
    }
  }
}

std::int64_t evaluate(const Dim& dim, const std::function<std::int64_t(const Atom&)>& value_of_variable) {
  return substitute(dim, [&](const Atom& atom) { return Dim(value_of_variable(atom)); }).constant();
}

std::uint64_t hash_of(const Dim& dim) {
  std::uint64_t hash = mix(0, dim.constant());
  for (const Term& term : dim.terms()) {
    hash = mix(mix(hash, term.coefficient), term.factors.size());
    for (const AtomRef& atom : term.factors) hash = mix(hash, atom->identity.number);
  }
  return hash;
}

bool same_notes(const Dim& a, const Dim& b) {
  // Interned atoms agree in everything only if they are one atom.
  return std::ranges::equal(a.terms(), b.terms(), {}, &Term::factors, &Term::factors);
}

std::string to_string(const Dim& dim) {
  std::vector<std::string> summands;
  for (const Term& term : dim.terms()) {
    std::vector<std::string> factors;
    if (term.coefficient != 1 && term.coefficient != -1) factors.push_back(std::to_string(term.coefficient));
    for (const AtomRef& atom : term.factors) factors.push_back(atom_text(*atom));
    summands.push_back((term.coefficient == -1 ? "-" : "") + join(factors, "*"));
  }
  if (dim.constant() != 0 || summands.empty()) summands.push_back(std::to_string(dim.constant()));
  return replace_all(join(summands, " + "), " + -", " - ");
}

}  // namespace webkiln
