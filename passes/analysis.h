#pragma once

#include <map>
#include <optional>
#include <vector>

#include "transpiler/ir/graph.h"

// Questions and small edits that several passes share.

namespace webkiln {

/// Fusion stops growing an expression here, which bounds both compile time and the size of a shader.
inline constexpr int kMostExprNodes = 256;

/// Removes the nodes whose positions are marked.
void drop_nodes(Region& region, const std::vector<bool>& dropped);

/// The body of each Map in the graph, by its output.
std::map<Value, Expr> map_bodies(const Graph& graph);

/// True if `body` is so cheap that it is better computed wherever it is read: it rearranges, converts or scales one
/// value, or reads none.
bool is_view(const Expr& body);

/// Computes `source`, whose Map has `source_body`, in place of each Load of it.
Expr inline_map(const Expr& reader, Value source, const Expr& source_body);

/// True if every Load of `source` in a Map of `shape` reads the element at the Map's own row-major offset.
bool reads_in_place(const Graph& graph, const Expr& body, const Shape& shape, Value source);

/// True if `expr` depends on constants and axes alone.
bool is_constant_expr(const Graph& graph, const Expr& expr);

/// True if evaluating `weights` to `count` Float32s would take much more room than the constants that it reads.
bool is_compressed(const Graph& graph, const Expr& weights, std::int64_t count);

/// States a flat offset in axes 0, 1 and 2, which run over `extents`, as Matrices, if its columns are adjacent.
std::optional<Matrices> as_matrices(const Expr& offset, const Shape& extents);

}  // namespace webkiln
