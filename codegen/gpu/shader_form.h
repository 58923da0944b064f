#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/legalize.h"

// What WGSL and GLSL need of an expression beyond `legalize`.

namespace webkiln {

/// `legalize` for 32-bit integers, then two rewrites:
///
/// - Float operations are restated by `with_portable_math`.
/// - Shaders see memory as 32-bit words. A Load of a value that `is_read_by_word` becomes a UInt32 Load whose offset
///   counts words, and the arithmetic that takes the element out.
///
/// A printer is left with Float16 weights, for which both languages have a built-in, with Bool activations, which are
/// a word that is zero or one, and with integer Div and Rem, which lowering also makes.
Expr shader_form(const Graph& graph, const Expr& expr);

/// A Map's body in that form, over the fewest axes.
LoopNest shader_nest(const Graph& graph, const Node& map);
/// The same for bodies that run over one shape, and are to share their loops.
std::vector<LoopNest> shader_nests(const Graph& graph, std::vector<Expr> bodies, const Shape& shape);

/// Both languages have every operation on vectors, but for the division of integers, which needs a guard for each lane.
bool shader_has_vector_form(Op op, DType from);

/// True for a weight whose elements are not 32 bits wide, unless it is Float16.
bool is_read_by_word(const ValueInfo& source);

/// The bits of a Float32 constant that no shader may spell in digits: an infinity, a NaN, a subnormal or
/// the largest float.
std::optional<std::uint32_t> unspellable_bits(const Expr& constant);

}  // namespace webkiln
