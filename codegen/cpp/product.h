#pragma once

#include <limits>
#include "codegen/cpp/cpp_kernel.h"

// What the kernels for a Gemm share.

namespace webkiln {

/// Whether the library may skip the zeros of the Gemm's input. Wide registers multiply faster than they could skip.
bool can_skip_zeros(const code::Features& features, const Graph& graph, const Gemm& gemm);

struct Limits {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// What `value` is clipped to as it is computed. After a ReLU, about half of it is zeros.
Limits clamp_of(const Graph& graph, Value value);

/// Whether the weights are known at load, in a known size.
bool has_fixed_weights(const Graph& graph, const Gemm& gemm);

/// Gives a Gemm with fixed weights Float32 panels of them, which this launch fills once. Its `weights` stay as they
/// are.
Launch decode_at_load(const code::Features& features, Graph& graph, Node& node);

/// Defines the node's callbacks, and gives the fields that all the library's products start with. `more_panels` are
/// further fields of the record of operands.
code::Fields product_fields(CppKernel& kernel, const Node& node, std::string_view operands_type,
                            std::optional<Value> panels, std::int64_t block_rows,
                            const std::vector<std::pair<std::string_view, std::optional<Value>>>& more_panels = {});

Dim product_units(const Gemm& gemm, std::int64_t block_rows, std::int64_t tile_rows);

/// The units of one batch, where they are tiles of rows.
Dim row_units(const Dim& rows, std::int64_t tile_rows);

}  // namespace webkiln
