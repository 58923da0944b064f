#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "transpiler/import/call.h"

// Branches and loops on operands, which may be sequences as well as tensors.

namespace webkiln {

using Operands = std::vector<Operand>;

/// The value of an operand that must be a tensor. `what` is what the message calls it.
Value tensor_of(const Operand& operand, std::string_view what);
/// A single bool as 1 or 0.
Dim condition_of(Builder& b, const Operand& operand);

/// The outputs of one of two graphs, both of which take `arguments`. If only one of them can be lowered, a run that
/// chooses the other is rejected.
Operands choose_branch(Builder& b, const Dim& condition, const Subgraph& then_graph, const Subgraph& else_graph,
                       const Operands& arguments = {});

/// A Pass, in operands.
struct ModelPass {
  Operands carried;
  Operands stacked;
  Dim proceed = 1;
};

using ModelBody = std::function<ModelPass(const Dim& counter, const Operands& carried)>;

/// `loop` for operands that keep their form.
ModelPass loop_operands(Builder& b, const Dim& limit, const Operands& initial, const ModelBody& body);
/// The same, where a sequence may also grow or shrink from pass to pass.
ModelPass loop_with_sequences(Builder& b, const Dim& limit, Operands initial, const ModelBody& body);

}  // namespace webkiln
