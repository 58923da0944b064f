#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "transpiler/onnx/call.h"

namespace webkiln {

inline constexpr const char* kMicrosoftDomain = "com.microsoft";
inline constexpr const char* kClassicalDomain = "ai.onnx.ml";
/// The newest version of ai.onnx whose meanings the lowerings follow.
inline constexpr std::int64_t kNewestOpset = 29;

using Lowering = std::function<Results(Builder&, const Call&)>;

/// A row of the operator table. One lowering serves every opset.
struct Operator {
  std::string type;
  Lowering lower;
  /// Empty for ai.onnx.
  std::string domain;
};

using Operators = std::vector<Operator>;

/// The built-in operators, and any that were added.
class OperatorSet {
 public:
  OperatorSet();

  /// Replaces any row of the same domain and type.
  void add(const Operators& operators);
  [[nodiscard]] bool contains(const std::string& domain, const std::string& type) const;
  /// Every row's domain and type, sorted.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> names() const;

  /// Appends the nodes that compute `call`. Every tensor among the results has its type, and an Error names the node.
  /// An attribute or an input that the lowering leaves unread is refused.
  std::vector<Operand> lower(Builder& builder, Call call) const;

 private:
  std::map<std::pair<std::string, std::string>, Lowering> rows_;
};

}  // namespace webkiln
