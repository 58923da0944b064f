#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transpiler/import/call.h"

namespace webkiln {

/// An input of an operator, apart from any graph.
struct Argument {
  Operand::Kind kind = Operand::Kind::Absent;
  /// Zeros, unless the model had a constant here.
  std::optional<Tensor> data;
  bool is_constant = false;
  /// An axis whose extent is a symbol.
  std::optional<std::size_t> dynamic_axis;
  std::vector<Argument> items;
};

/// One use of an operator. `arguments` stand for the inputs of `call`.
struct Use {
  Call call;
  std::vector<Argument> arguments;
  /// How it differs from the use in the model.
  std::string change;
};

Use use_of(Builder& b, const Call& call);
/// The call, with its inputs made anew in `b`. `feeds` gains a tensor for each input that the graph gains.
Call call_in(Builder& b, const Use& use, std::vector<Tensor>& feeds);

/// The uses that differ from this one in one respect: in a type, a rank, an extent, an attribute, or what is given.
std::vector<Use> misuses_of(const Use& use);

}  // namespace webkiln
