#pragma once

#include <set>
#include <string>

#include "codegen/kernel.h"

namespace webkiln {

/// How a shader uses its operands.
struct Access {
  /// The output is bound as quads. Threads may not share one, so this holds for every store or for none.
  bool stores_quads = false;
  /// Loads may be out of range, and what they give then goes unused.
  bool reads_ahead = false;
  /// The element of the output that a store at offset 0 goes to.
  Dim start;
  /// The first input is a second output, of quads.
  bool writes_first_input = false;
};

/// The positions of the operands that a shader loads quads from, and single words.
struct Reads {
  std::set<int> quads;
  std::set<int> words;
};

/// One for each value that the node reads. A weight past WebGPU's default 128 MiB is bound in pieces of that size.
std::size_t input_bindings(const Graph& graph, const Node& node);

/// The bindings of the writer's operands, with those of `NAME_quad` and `NAME_word` that one is read through.
std::string declare_bindings(const KernelWriter& writer, const Access& access, const Reads& reads);

}  // namespace webkiln
