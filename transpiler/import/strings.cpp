#include "transpiler/import/strings.h"

namespace webkiln {

bool holds_strings(const Builder& b, const Operand& operand) {
  return operand.kind == Operand::Kind::Tensor && !b.graph()[operand.value].strings.empty();
}

void refuse_strings(const Builder& b, const Call& call, std::size_t first) {
  for (std::size_t position = first; position < call.inputs.size(); ++position) {
    if (!holds_strings(b, call.inputs[position])) continue;
    refuse("it reads strings, which can only be reshaped and given as outputs; cut the model before it with --output");
  }
}

}  // namespace webkiln
