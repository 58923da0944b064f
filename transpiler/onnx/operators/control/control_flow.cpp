#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/control_flow.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Operands sublist(const Operands& operands, std::size_t begin, std::size_t end) {
  return {operands.begin() + static_cast<std::ptrdiff_t>(begin), operands.begin() + static_cast<std::ptrdiff_t>(end)};
}

Operands concatenated(Operands first, const Operands& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Results lower_if(Builder& b, const Call& call) {
  return choose_branch(b, condition_of(b, call.operand(0)), call.subgraph("then_branch"), call.subgraph("else_branch"));
}

ModelPass split_outputs(const Operands& outputs, std::size_t first, std::size_t carried_count) {
  ModelPass pass{.carried = sublist(outputs, first, first + carried_count),
                 .stacked = sublist(outputs, first + carried_count, outputs.size())};
  for (const Operand& operand : pass.stacked) tensor_of(operand, "a scan output");
  return pass;
}

Results lower_loop(Builder& b, const Call& call) {
  const Subgraph& graph = call.subgraph("body");
  const Operands initial = call.operands(2);
  if (graph.input_count != initial.size() + 2 || graph.output_count <= initial.size()) {
    refuse("a body that carries {} values cannot have {} inputs and {} outputs", initial.size(), graph.input_count,
           graph.output_count);
  }
  Dim limit = INT32_MAX;
  if (call.has_input(0)) limit = integer_input(b, call, 0);
  if (limit.is_constant()) limit = std::clamp<std::int64_t>(limit.constant(), 0, INT32_MAX);
  if (call.has_input(1)) limit = limit * condition_of(b, call.operand(1));

  const ModelBody body = [&](const Dim& counter, const Operands& carried) {
    const Operand number_of_pass(reshape(b, b.vector_of({counter}), {}), DType::Int64);
    const Shape condition_shape = call.has_input(1) ? b.shape(call.input(1)) : Shape{};
    const Operand running(filled(b, condition_shape, number(DType::Bool, 1)), DType::Bool);
    const Operands outputs = graph.build(concatenated({number_of_pass, running}, carried));
    ModelPass pass = split_outputs(outputs, 1, carried.size());
    pass.proceed = condition_of(b, outputs[0]);
    return pass;
  };
  const ModelPass result = loop_with_sequences(b, limit, initial, body);
  return concatenated(result.carried, result.stacked);
}

Integers per_scan(const Call& call, std::string_view attribute, std::size_t count) {
  Integers values = call.integers(attribute, Integers(count, 0));
  if (values.size() != count) refuse("{} has {} entries for {} values", attribute, values.size(), count);
  return values;
}

Operand slice_at(Builder& b, const Operand& operand, int axis, const Dim& position) {
  const Value source = tensor_of(operand, "a scanned input");
  return {b.map(removed(b.shape(source), axis),
                [&](const Index& index) { return b.load(source, inserted(index, axis, position)); }),
          operand.type};
}

/// The extent that the operands share, each along its own axis. Leaves `axes` counted from the front.
Dim common_length(Builder& b, const Operands& operands, Integers& axes) {
  std::optional<Dim> length;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Shape& shape = b.shape(tensor_of(operands[i], "a scanned input"));
    axes[i] = normalize_axis(axes[i], static_cast<int>(shape.size()));
    length = unify(b, length.value_or(shape[axes[i]]), shape[axes[i]], "the scanned extents");
  }
  return length.value();
}

Operands scan(Builder& b, const Call& call, const Operands& inputs) {
  const Subgraph& graph = call.subgraph("body");
  const std::int64_t scanned_count = call.integer("num_scan_inputs");
  const std::size_t state_count = inputs.size() - scanned_count;
  if (scanned_count < 1 || scanned_count > std::ssize(inputs) || graph.input_count != inputs.size() ||
      graph.output_count < state_count) {
    refuse("{} inputs, {} of them scanned, do not fit a body with {} inputs and {} outputs", inputs.size(),
           scanned_count, graph.input_count, graph.output_count);
  }
  const Operands scanned = sublist(inputs, state_count, inputs.size());
  Integers axes = per_scan(call, "scan_input_axes", scanned.size());
  const Integers reversed = per_scan(call, call.version < 9 ? "directions" : "scan_input_directions", scanned.size());
  const Dim length = common_length(b, scanned, axes);

  ModelPass result = loop_operands(b, length, sublist(inputs, 0, state_count), [&](const Dim& step, Operands state) {
    for (std::size_t i = 0; i < scanned.size(); ++i) {
      state.push_back(slice_at(b, scanned[i], static_cast<int>(axes[i]), reversed[i] != 0 ? length - 1 - step : step));
    }
    return split_outputs(graph.build(state), 0, state_count);
  });

  const Integers output_axes = per_scan(call, "scan_output_axes", result.stacked.size());
  const Integers prepended = per_scan(call, "scan_output_directions", result.stacked.size());
  for (std::size_t i = 0; i < result.stacked.size(); ++i) {
    Value& output = result.stacked[i].value;
    if (prepended[i] != 0) output = slice(b, output, 0, length - 1, length, -1);
    output = move_axis(b, output, 0, normalize_axis(output_axes[i], b.rank(output)));
  }
  return concatenated(result.carried, result.stacked);
}

Results lower_scan(Builder& b, const Call& call) {
  if (call.version >= 9) return scan(b, call, call.operands());
  // Opset 8 scans each entry of a batch on its own.
  if (call.has_input(0)) refuse("sequence_lens is not supported; convert the model to opset 9 or later");
  if (call.inputs.size() < 2) refuse("there is nothing to scan");
  const Operands inputs = call.operands(1);
  Integers batch_axes(inputs.size(), 0);
  const ModelBody scan_entry = [&](const Dim& entry, const Operands& /*carried*/) {
    Operands slices;
    for (const Operand& input : inputs) slices.push_back(slice_at(b, input, 0, entry));
    return ModelPass{.stacked = scan(b, call, slices)};
  };
  return loop_operands(b, common_length(b, inputs, batch_axes), {}, scan_entry).stacked;
}

}  // namespace

Operators control_flow_operators() { return {{"If", lower_if}, {"Loop", lower_loop}, {"Scan", lower_scan}}; }

}  // namespace webkiln
