#pragma once

#include <string>

#include "codegen/kernel.h"

namespace webkiln {

/// How a shader uses its operands.
struct Access {
  /// The output is bound as quads. Threads may not share one, so this holds for every store or for none.
  bool stores_quads = false;
  /// Loads may be out of range, and what they give then goes unused.
  bool reads_ahead = false;
};

/// One for each value that the node reads. A weight past WebGPU's default 128 MiB is bound in pieces of that size.
std::size_t input_bindings(const Graph& graph, const Node& node);

/// The bindings of the writer's operands, with those of `NAME_quad` and `NAME_word` that `code` reads an input through.
std::string declare_bindings(const KernelWriter& writer, Access access, std::string_view code);

}  // namespace webkiln
