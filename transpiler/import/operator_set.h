#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "transpiler/import/call.h"
#include "transpiler/import/model.h"

namespace webkiln {

using Lowering = std::function<Results(Builder&, const Call&)>;

/// A row of the operator table. One lowering serves every version of the operator.
struct Operator {
  std::string type;
  Lowering lower;
  std::string domain;
  /// Whether its inputs may be tensors of strings.
  bool takes_strings = false;
};

using Operators = std::vector<Operator>;

/// Operators that a format defines by graphs of its other operators. They serve where the table has no row.
struct StandardFunctions {
  std::function<bool(const ModelNode&)> defines = [](const ModelNode&) { return false; };
  std::function<ModelFunction(const Builder&, const Call&)> body_for;
};

/// The operators of one format, and the user's own.
class OperatorSet {
 public:
  /// Replaces any row of the same domain and type.
  void add(const Operators& operators);
  [[nodiscard]] bool contains(const std::string& domain, const std::string& type) const;
  /// Every row's domain and type, sorted.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> names() const;

  /// Appends the nodes that compute `call`. Every tensor among the results has its type. An attribute or an input that
  /// the lowering leaves unread is refused. An Error gains the node's name and inputs, and keeps its Fault.
  std::vector<Operand> lower(Builder& builder, Call call) const;

  StandardFunctions standard_functions;

 private:
  std::map<std::pair<std::string, std::string>, Operator> rows_;
};

}  // namespace webkiln
