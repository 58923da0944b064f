#pragma once

#include "transpiler/ir/dim.h"

// For code that takes Dims apart: their own implementation, and printers.

namespace webkiln {

inline bool is_variable(const Atom& atom) { return atom.kind == Atom::Kind::Symbol || atom.kind == Atom::Kind::Axis; }
/// By kind, then by id, then by operands.
std::strong_ordering compare_atoms(const Atom& a, const Atom& b);
inline bool atom_precedes(const AtomRef& a, const AtomRef& b) { return std::is_lt(compare_atoms(*a, *b)); }

/// Fills in `has_axis` and interns the atom, without simplifying.
Dim make_atom(Atom atom);
Dim dim_of(const AtomRef& atom);
/// The term may have no factors.
Dim dim_of(const Term& term);

/// For the intern tables. Equal Dims have equal hashes.
std::uint64_t hash_of(const Dim& dim);
/// True if two equal Dims also agree on the names, ranges and typical values of their symbols.
bool same_notes(const Dim& a, const Dim& b);
/// How many atoms are alive in the process.
std::size_t live_atom_count();

}  // namespace webkiln
