#pragma once

#include "transpiler/ir/expr.h"

namespace webkiln::code {

/// What a target does well, which is all that lowering needs to know of it. The defaults suit one without vectors.
struct Features {
  /// Whether the numbers in index arithmetic are literals. If not they are parameters, and layers that differ only in
  /// size share a kernel.
  bool bakes_numbers = true;
  /// Whether every buffer but a Float16 one is an array of 32-bit words, of whichever type a load or a store has.
  bool has_word_memory = false;
  /// Whether it has Builtin::Sigmoid and Builtin::Gelu, which are quicker than their formulas.
  bool has_activations = false;

  int lanes = 1;
  /// The lanes of its longer vectors, which may span several registers. 0 if it has none.
  int wide_lanes = 0;
  /// Whether the registers hold more than `lanes`, so that any arithmetic gains from the longer vectors.
  bool has_wide_registers = false;
  /// Whether one thread should sum a row several lanes at a time.
  bool vectorizes_reductions = false;
  /// False for an operation that must be applied lane by lane. `from` is the type of its last operand.
  bool (*has_vector_form)(Op op, DType from) = [](Op, DType) { return false; };
  /// False where consecutive elements must be loaded one by one.
  bool (*loads_vector)(DType storage, int lanes, bool is_aligned) = [](DType, int, bool) { return false; };
};

}  // namespace webkiln::code
