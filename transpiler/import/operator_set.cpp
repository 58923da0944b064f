#include "transpiler/import/operator_set.h"

#include "transpiler/import/limits.h"
#include "transpiler/import/node_error.h"
#include "transpiler/import/strings.h"
#include "transpiler/import/unread.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// The model's type for a result that is computed in `computed`.
std::optional<DType> inherited_type(const std::vector<Operand>& inputs, DType computed) {
  for (const Operand& input : inputs) {
    if (input.type && compute_type(*input.type) == computed) return input.type;
    if (const auto type = inherited_type(input.items, computed)) return type;
  }
  return std::nullopt;
}

/// Gives every tensor in `operand` its type, and checks it against the limits.
void complete(const Builder& b, Operand& operand, const std::vector<Operand>& inputs) {
  for (Operand& item : operand.items) complete(b, item, inputs);
  if (operand.kind != Operand::Kind::Tensor && operand.kind != Operand::Kind::Stack) return;
  const DType computed = b.type(operand.value);
  if (!operand.type) operand.type = inherited_type(inputs, computed).value_or(computed);
  check_tensor_limits(b.shape(operand.value));
}

std::string describe_inputs(const Builder& b, const Call& call) {
  std::vector<std::string> descriptions;
  for (const Operand& input : call.inputs) {
    if (input.kind == Operand::Kind::Tensor) {
      const DType type = input.type.value_or(b.type(input.value));
      descriptions.push_back(text("{}{}", name_of(type), to_string(b.shape(input.value))));
    } else {
      descriptions.emplace_back(input.kind == Operand::Kind::Absent ? "none" : "sequence");
    }
  }
  return descriptions.empty() ? "" : "\n  its inputs are " + join(descriptions, ", ");
}

}  // namespace

void OperatorSet::add(const Operators& operators) {
  for (const Operator& row : operators) rows_.insert_or_assign({row.domain, row.type}, row);
}

bool OperatorSet::contains(const std::string& domain, const std::string& type) const {
  return rows_.contains({domain, type});
}

std::vector<std::pair<std::string, std::string>> OperatorSet::names() const {
  std::vector<std::pair<std::string, std::string>> names;
  for (const auto& [name, row] : rows_) names.push_back(name);
  return names;
}

std::vector<Operand> OperatorSet::lower(Builder& builder, Call call) const {
  const Origin outer = builder.origin();
  builder.set_origin({.name = call.name, .op_type = call.type});
  try {
    const auto row = rows_.find({call.domain, call.type});
    if (row == rows_.end()) refuse("this operator is not supported; supply it as a custom operator with --ops");
    for (Operand& input : call.inputs) complete(builder, input, {});
    if (!row->second.takes_strings) refuse_strings(builder, call);
    std::vector<Operand> results = row->second.lower(builder, call).operands;
    refuse_unread(call);
    for (Operand& result : results) complete(builder, result, call.inputs);
    builder.set_origin(outer);
    return results;
  } catch (const NodeError&) {
    builder.set_origin(outer);
    throw;
  } catch (const Error& error) {
    builder.set_origin(outer);
    throw NodeError(error.fault(), call.name, call.type, error.what() + describe_inputs(builder, call));
  }
}

}  // namespace webkiln
