#include <algorithm>
#include <array>

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/sequences.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using Operands = std::vector<Operand>;

/// Loops that build sequences are unrolled up to this many passes, which lets the items differ in shape.
constexpr std::int64_t kMostUnrolledPasses = 256;

Value tensor_of(const Operand& operand, std::string_view what) {
  if (operand.kind != Operand::Kind::Tensor) refuse("{} must be a tensor", what);
  return operand.value;
}

/// 1 or 0.
Dim condition_of(Builder& b, const Operand& operand) {
  const Value condition = tensor_of(operand, "a condition");
  if (b.type(condition) != DType::Bool) refuse("a condition must be bool, not {}", name_of(b.type(condition)));
  return b.dims_of(reshape(b, condition, {}), {.low = 0, .high = 1})[0];
}

Operands sublist(const Operands& operands, std::size_t begin, std::size_t end) {
  return {operands.begin() + static_cast<std::ptrdiff_t>(begin), operands.begin() + static_cast<std::ptrdiff_t>(end)};
}

Operands concatenated(Operands first, const Operands& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// One side of an If.
struct Branch {
  Region region;
  Operands outputs;
  /// Why it cannot run. Exporters guard with an If exactly what is invalid for some shapes.
  std::optional<Error> problem;
};

Branch build_branch(Builder& b, const Subgraph& graph) {
  Branch side;
  try {
    side.region = b.region({}, [&] { return values_in(side.outputs = graph.build({})); });
  } catch (const Error& error) {
    if (error.fault() != Fault::Model) throw;
    side.problem = error;
  }
  return side;
}

bool is_single_number(const Builder& b, const Operand& operand) {
  return operand.kind == Operand::Kind::Tensor && element_count(b.shape(operand.value)) == Dim(1);
}

/// Makes Stacks of the outputs that are sequences of different lengths, and gives single numbers the higher rank.
void match_form(Builder& b, Branch& side, const Operands& other) {
  side.region = b.region({}, [&] {
    splice(b, std::move(side.region));
    for (std::size_t i = 0; i < other.size(); ++i) {
      Operand& own = side.outputs[i];
      if (!have_same_form(own, other[i])) own = as_stack(b, own, other[i]);
      if (is_single_number(b, own) && is_single_number(b, other[i]) && b.rank(own.value) < b.rank(other[i].value)) {
        own.value = reshape(b, own.value, b.shape(other[i].value));
      }
    }
    return values_in(side.outputs);
  });
}

/// Ranks are fixed at compile time, so only one of two branches that differ in rank can stay. Such an If is how
/// PyTorch exports `squeeze(axis)` of an unknown extent, which its author expects to be 1: keep the lower rank.
void drop_higher_rank(const Builder& b, std::array<Branch, 2>& sides) {
  for (std::size_t i = 0; i < sides[0].region.results.size(); ++i) {
    const int first = b.rank(sides[0].region.results[i]);
    const int second = b.rank(sides[1].region.results[i]);
    if (first == second) continue;
    sides[first > second ? 0 : 1].problem =
        Error(Fault::Model, text("its result has {} axes where the other's has {}; pin the shapes that need it",
                                 std::max(first, second), std::min(first, second)));
    return;
  }
}

Results lower_if(Builder& b, const Call& call) {
  const Subgraph& then_graph = call.subgraph("then_branch");
  const Subgraph& else_graph = call.subgraph("else_branch");
  if (then_graph.output_count != else_graph.output_count) {
    refuse("one branch has {} outputs and the other {}", then_graph.output_count, else_graph.output_count);
  }
  const Dim condition = condition_of(b, call.operand(0));
  if (condition.is_constant()) return (condition.constant() != 0 ? then_graph : else_graph).build({});

  std::array sides{build_branch(b, then_graph), build_branch(b, else_graph)};
  if (sides[0].problem && sides[1].problem) throw Error(Fault::Model, sides[0].problem->what());
  if (!sides[0].problem && !sides[1].problem) {
    match_form(b, sides[0], sides[1].outputs);
    match_form(b, sides[1], sides[0].outputs);
    drop_higher_rank(b, sides);
  }
  for (const int invalid : {0, 1}) {
    if (!sides[invalid].problem) continue;
    b.require(is_equal(condition, invalid),
              text("these inputs choose the {} branch, which cannot run: {}", invalid == 0 ? "then" : "else",
                   replace_all(sides[invalid].problem->what(), "{}", "{ }")));
    splice(b, std::move(sides[1 - invalid].region));
    return sides[1 - invalid].outputs;
  }
  return with_values(sides[0].outputs,
                     conditional(b, condition, std::move(sides[0].region), std::move(sides[1].region)));
}

/// A Pass, in operands.
struct ModelPass {
  Operands carried;
  Operands stacked;
  Dim proceed = 1;
};

using ModelBody = std::function<ModelPass(const Dim& counter, const Operands& carried)>;

ModelPass split_outputs(const Operands& outputs, std::size_t first, std::size_t carried_count) {
  ModelPass pass{.carried = sublist(outputs, first, first + carried_count),
                 .stacked = sublist(outputs, first + carried_count, outputs.size())};
  for (const Operand& operand : pass.stacked) tensor_of(operand, "a scan output");
  return pass;
}

/// `loop` for operands that keep their form.
ModelPass loop_operands(Builder& b, const Dim& limit, const Operands& initial, const ModelBody& body) {
  ModelPass last;
  const Pass result = loop(b, limit, values_in(initial), [&](const Dim& counter, const std::vector<Value>& carried) {
    last = body(counter, with_values(initial, carried));
    for (std::size_t i = 0; i < initial.size(); ++i) {
      if (initial[i].kind == Operand::Kind::Stack) last.carried[i] = as_stack(b, last.carried[i], initial[i]);
      if (!have_same_form(initial[i], last.carried[i])) refuse("carried value {} changes its kind", i);
    }
    return Pass{.carried = values_in(last.carried), .stacked = values_in(last.stacked), .proceed = last.proceed};
  });
  return {.carried = with_values(last.carried, result.carried), .stacked = with_values(last.stacked, result.stacked)};
}

/// The passes one after another; nothing if the loop may end early.
std::optional<ModelPass> unrolled(Builder& b, std::int64_t count, const Operands& initial, const ModelBody& body) {
  ModelPass pass{.carried = initial};
  Region region = b.region({}, [&] {
    std::vector<std::vector<Value>> slices;
    for (std::int64_t counter = 0; counter < count && pass.proceed == Dim(1); ++counter) {
      pass = body(counter, pass.carried);
      slices.resize(pass.stacked.size());
      for (std::size_t i = 0; i < slices.size(); ++i) slices[i].push_back(pass.stacked[i].value);
    }
    for (std::size_t i = 0; i < slices.size(); ++i) pass.stacked[i].value = stack(b, slices[i], 0);
    return std::vector<Value>{};
  });
  if (!pass.proceed.is_constant()) return std::nullopt;
  splice(b, std::move(region));
  return pass;
}

ModelPass loop_with_sequences(Builder& b, const Dim& limit, Operands initial, const ModelBody& body) {
  if (limit.is_constant() && limit.constant() >= 1 && limit.constant() <= kMostUnrolledPasses) {
    if (std::optional<ModelPass> result = unrolled(b, limit.constant(), initial, body)) return *result;
  }
  // A trial pass, whose nodes are dropped, shows which sequences change their length and what they come to hold.
  Operands next;
  b.region({}, [&] { return values_in(next = body(b.graph().new_symbol("pass"), initial).carried); });
  for (std::size_t i = 0; i < initial.size(); ++i) {
    if (!have_same_form(initial[i], next[i])) initial[i] = as_stack(b, initial[i], next[i]);
  }
  return loop_operands(b, limit, initial, body);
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
  const bool has_sequence =
      std::ranges::any_of(initial, [](const Operand& operand) { return operand.kind == Operand::Kind::Sequence; });
  const ModelPass result =
      has_sequence ? loop_with_sequences(b, limit, initial, body) : loop_operands(b, limit, initial, body);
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
  const Integers reversed = per_scan(call, call.opset < 9 ? "directions" : "scan_input_directions", scanned.size());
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
  if (call.opset >= 9) return scan(b, call, call.operands());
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
