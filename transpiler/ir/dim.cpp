// The polynomial itself: canonical form, sums, products and traversal.

#include "transpiler/ir/dim.h"

#include <algorithm>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/hashing.h"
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

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (const auto order = b.factors.size() <=> a.factors.size(); order != 0) return order;
  for (std::size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto order = compare_atoms(*a.factors[i], *b.factors[i]); order != 0) return order;
  }
  return std::strong_ordering::equal;
}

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
  return std::tie(a.kind, a.id, a.hash) <=> std::tie(b.kind, b.id, b.hash);
}

Dim dim_of(const AtomRef& atom) { return {0, {Term{1, {atom}}}}; }

Dim dim_of(const Term& term) { return term.factors.empty() ? Dim(term.coefficient) : Dim(0, {term}); }

Dim make_atom(Atom atom) {
  if (atom.range.low == atom.range.high && !is_variable(atom)) return atom.range.low;
  atom.hash = mix(mix(mix(static_cast<std::uint64_t>(atom.kind), atom.id), hash_of(atom.left)), hash_of(atom.right));
  atom.has_axis = atom.kind == Atom::Kind::Axis || has_axis(atom.left) || has_axis(atom.right);
  return dim_of(std::make_shared<const Atom>(std::move(atom)));
}

Dim::Dim(std::int64_t constant, std::vector<Term> terms) : constant_(constant) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (!merged.empty() && compare_factors(merged.back(), term) == 0) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (!merged.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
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

std::strong_ordering Dim::operator<=>(const Dim& other) const {
  if (const auto order = constant_ <=> other.constant_; order != 0 || terms_ == other.terms_) return order;
  if (const auto order = terms().size() <=> other.terms().size(); order != 0) return order;
  for (std::size_t i = 0; i < terms().size(); ++i) {
    if (const auto order = terms()[i].coefficient <=> other.terms()[i].coefficient; order != 0) return order;
    if (const auto order = compare_factors(terms()[i], other.terms()[i]); order != 0) return order;
  }
  return std::strong_ordering::equal;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && a.constant() == 0) return b;
  if (b.is_constant() && b.constant() == 0) return a;
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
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

std::size_t hash_of(const Dim& dim) {
  std::uint64_t hash = mix(0, dim.constant());
  for (const Term& term : dim.terms()) {
    hash = mix(mix(hash, term.coefficient), term.factors.size());
    for (const AtomRef& atom : term.factors) hash = mix(hash, atom->hash);
  }
  return hash;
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
