#include "transpiler/import/operations/control_flow.h"

#include <algorithm>
#include <array>

#include "transpiler/builder/control.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/operations/sequences.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// Loops that build sequences are unrolled up to this many passes, which lets the items differ in shape.
constexpr std::int64_t kMostUnrolledPasses = 256;

/// One side of an If.
struct Branch {
  Region region;
  Operands outputs;
  /// Why it cannot run. Exporters guard with an If exactly what is invalid for some shapes.
  std::optional<Error> problem;
};

Branch build_branch(Builder& b, const Subgraph& graph, const Operands& arguments) {
  Branch side;
  try {
    side.region = b.region({}, [&] { return values_in(side.outputs = graph.build(arguments)); });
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

}  // namespace

Value tensor_of(const Operand& operand, std::string_view what) {
  if (operand.kind != Operand::Kind::Tensor) refuse("{} must be a tensor", what);
  return operand.value;
}

Dim condition_of(Builder& b, const Operand& operand) {
  const Value condition = tensor_of(operand, "a condition");
  if (b.type(condition) != DType::Bool) refuse("a condition must be bool, not {}", name_of(b.type(condition)));
  return b.dims_of(reshape(b, condition, {}), {.low = 0, .high = 1})[0];
}

Operands choose_branch(Builder& b, const Dim& condition, const Subgraph& then_graph, const Subgraph& else_graph,
                       const Operands& arguments) {
  if (then_graph.output_count != else_graph.output_count) {
    refuse("one branch has {} outputs and the other {}", then_graph.output_count, else_graph.output_count);
  }
  if (condition.is_constant()) return (condition.constant() != 0 ? then_graph : else_graph).build(arguments);

  std::array sides{build_branch(b, then_graph, arguments), build_branch(b, else_graph, arguments)};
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

ModelPass loop_with_sequences(Builder& b, const Dim& limit, Operands initial, const ModelBody& body) {
  const auto is_sequence = [](const Operand& operand) { return operand.kind == Operand::Kind::Sequence; };
  if (std::ranges::none_of(initial, is_sequence)) return loop_operands(b, limit, initial, body);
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

}  // namespace webkiln
