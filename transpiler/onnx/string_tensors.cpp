#include "transpiler/onnx/string_tensors.h"

#include <algorithm>
#include <array>

namespace webkiln {

bool holds_strings(const Builder& b, const Operand& operand) {
  return operand.kind == Operand::Kind::Tensor && !b.graph()[operand.value].strings.empty();
}

std::vector<Operand> lower_on_strings(Builder& b, const OperatorSet& operators, Call call) {
  constexpr std::array<std::string_view, 8> kMoves = {"Flatten", "Gather",  "Identity",  "Reshape",
                                                      "Slice",   "Squeeze", "Transpose", "Unsqueeze"};
  const bool is_first_only = std::none_of(call.inputs.begin() + 1, call.inputs.end(),
                                          [&](const Operand& input) { return holds_strings(b, input); });
  const std::string type = call.domain.empty() && is_first_only ? call.type : "";
  if (type == "Cast" && call.integer("to") == kStringCode) return {call.inputs[0]};
  if (type == "Shape" || type == "Size") return operators.lower(b, std::move(call));
  if (std::ranges::count(kMoves, type) == 0) {
    refuse("it reads strings, which can only be reshaped and given as outputs; cut the model before it with --output");
  }
  const Value source = call.input(0);
  std::vector<Operand> results = operators.lower(b, std::move(call));
  b.graph()[results[0].value].strings = b.graph()[source].strings;
  return results;
}

}  // namespace webkiln
