#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/kernel.h"

namespace webkiln {

/// How a shader uses its operands.
struct Access {
  /// The outputs are bound as quads. Threads may not share one, so this holds for every store or for none.
  bool stores_quads = false;
  /// Loads may be out of range, and what they give then goes unused.
  bool reads_ahead = false;
};

/// The positions of the operands that a shader loads quads from, and single words.
struct Reads {
  std::set<int> quads;
  std::set<int> words;
};

/// One for each value that the node reads. A weight past WebGPU's default 128 MiB is bound in pieces of that size.
std::size_t input_bindings(const Graph& graph, const Node& node);

/// Those of a shader that computes all of `nodes`, and keeps to itself what passes between them.
std::size_t input_bindings(const Graph& graph, const std::vector<const Node*>& nodes);

/// The bindings of the writer's operands, with those of `NAME_quad` and `NAME_word` that one is read through.
std::string declare_bindings(const KernelWriter& writer, const Access& access, const Reads& reads);

}  // namespace webkiln
