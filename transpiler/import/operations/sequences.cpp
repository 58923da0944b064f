#include "transpiler/import/operations/sequences.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"

namespace webkiln {
namespace {

using Kind = Operand::Kind;

template <typename Operands, typename Visit>
void for_each_value(Operands& operands, const Visit& visit) {
  for (auto& operand : operands) {
    if (operand.kind == Kind::Tensor || operand.kind == Kind::Stack) visit(operand.value);
    for_each_value(operand.items, visit);
  }
}

/// They stand for the values that the operands had.
void forget_shortcuts(std::vector<Operand>& operands) {
  for (Operand& operand : operands) {
    operand.as_float = operand.steps = std::nullopt;
    forget_shortcuts(operand.items);
  }
}

}  // namespace

Operand stack_of(Value slices, std::optional<DType> type) {
  Operand stack(slices, type);
  stack.kind = Kind::Stack;
  return stack;
}

Operand as_stack(Builder& b, const Operand& sequence, const Operand& like) {
  if (sequence.kind == Kind::Stack) return sequence;
  if (sequence.kind != Kind::Sequence || (like.kind != Kind::Stack && like.kind != Kind::Sequence)) {
    refuse("whether a value is a tensor, a sequence or missing must not depend on the run");
  }
  if (!sequence.items.empty()) return stack_of(stack(b, values_in(sequence.items), 0), sequence.items[0].type);
  const Operand& sample = like.kind == Kind::Stack ? like : like.items.at(0);
  Shape shape = b.shape(sample.value);
  shape = like.kind == Kind::Stack ? replaced(shape, 0, 0) : inserted(shape, 0, 0);
  // The sample's symbols may belong to a region that has not run.
  std::ranges::replace_if(shape, [](const Dim& extent) { return !extent.is_constant(); }, Dim(0));
  return stack_of(filled(b, shape, number(b.type(sample.value), 0)), sample.type);
}

bool have_same_form(const Operand& first, const Operand& second) {
  return first.kind == second.kind && std::ranges::equal(first.items, second.items, have_same_form);
}

std::vector<Value> values_in(const std::vector<Operand>& operands) {
  std::vector<Value> values;
  for_each_value(operands, [&](Value value) { values.push_back(value); });
  return values;
}

std::vector<Operand> with_values(std::vector<Operand> operands, const std::vector<Value>& values) {
  std::size_t next = 0;
  for_each_value(operands, [&](Value& value) { value = values.at(next++); });
  forget_shortcuts(operands);
  return operands;
}

}  // namespace webkiln
