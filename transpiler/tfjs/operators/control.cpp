#include "transpiler/builder/control.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/tfjs/operators/families.h"
#include "transpiler/tfjs/operators/list.h"
#include "transpiler/tfjs/operators/translation.h"

namespace webkiln::tfjs {
namespace {

using Operands = std::vector<Operand>;

/// Most loops in converted models map over a batch of one image. Unrolled, they keep their shapes static.
constexpr int kMostUnrolledPasses = 4;

Value as_condition(Builder& b, const Operand& operand) {
  if (operand.kind != Operand::Kind::Tensor) refuse("a condition must be a tensor");
  return reshape(b, convert(b, operand.value, DType::Bool), {});
}

const Subgraph& function_of(const Call& call, std::string_view attribute, std::size_t argument_count) {
  const Subgraph& function = call.subgraph(attribute);
  if (function.input_count != argument_count) {
    refuse("its {} takes {} inputs, but is given {}", attribute, function.input_count, argument_count);
  }
  return function;
}

Results lower_assert(Builder& b, const Call& call) {
  const Value condition = as_condition(b, call.operand(0));
  require_each(b, condition, [](const Expr& x) { return ~equal(x, 0); }, "its condition is false");
  return condition;
}

Results lower_call(Builder& /*b*/, const Call& call) {
  return function_of(call, "f", call.inputs.size()).build(call.operands());
}

Results lower_if(Builder& b, const Call& call) {
  const Value condition = as_condition(b, call.operand(0));
  const Operands arguments = call.operands(1);
  Attributes branches;
  for (const char* side : {"then_branch", "else_branch"}) {
    const Subgraph& function = function_of(call, side, arguments.size());
    branches[side] = Subgraph{0, function.output_count, [&](const Operands&) { return function.build(arguments); }};
  }
  return lower_onnx(b, {.type = "If", .inputs = {condition}, .attributes = branches});
}

class WhileLoop {
 public:
  WhileLoop(Builder& b, const Call& call)
      : b_(b),
        condition_(function_of(call, "cond", call.inputs.size())),
        body_(function_of(call, "body", call.inputs.size())),
        variables_(call.operands()) {
    if (condition_.output_count != 1 || body_.output_count != variables_.size()) {
      refuse("its cond must give one value, and its body as many as it takes");
    }
    const Integers invariant = call.integers("invariant", {});
    for (std::int64_t n = 0; n < std::ssize(variables_); ++n) {
      if (std::ranges::count(invariant, n) == 0) changing_.push_back(n);
    }
  }

  /// The passes one after another; nothing unless they are known to be few.
  std::optional<Operands> unrolled() {
    Operands variables = variables_;
    Dim proceeds = 0;
    Region region = b_.region({}, [&] {
      for (int pass = 0;; ++pass) {
        proceeds = b_.dims_of(condition_of(variables), {.low = 0, .high = 1})[0];
        if (proceeds != 1 || pass == kMostUnrolledPasses) return std::vector<Value>{};
        variables = body_.build(variables);
      }
    });
    if (proceeds != 0) return std::nullopt;
    splice(b_, std::move(region));
    return variables;
  }

  Operands as_loop() {
    if (std::ranges::any_of(variables_, is_blank_list)) shape_blank_lists();
    const auto pass = [&](const Operands& inputs) {
      const Operands next = body_.build(with_changing({inputs.begin() + 2, inputs.end()}));
      return after({condition_of(next)}, next);
    };
    const Subgraph body{changing_.size() + 2, changing_.size() + 1, pass};
    const Operands inputs = after({Operand(), condition_of(variables_)}, variables_);
    return with_changing(lower_onnx(b_, {.type = "Loop", .inputs = inputs, .attributes = {{"body", body}}}));
  }

 private:
  Value condition_of(const Operands& variables) { return as_condition(b_, condition_.build(variables)[0]); }

  /// `first`, and then those of `variables` that change.
  [[nodiscard]] Operands after(Operands first, const Operands& variables) const {
    for (const std::size_t n : changing_) first.push_back(variables[n]);
    return first;
  }

  [[nodiscard]] Operands with_changing(const Operands& changed) const {
    Operands variables = variables_;
    for (std::size_t n = 0; n < changing_.size(); ++n) variables[changing_[n]] = changed[n];
    return variables;
  }

  /// A trial pass, whose nodes are dropped, shows what the body writes to each blank list.
  void shape_blank_lists() {
    const int first_inner_symbol = b_.graph().new_symbol("trial").as_atom()->id;
    Operands next;
    b_.region({}, [&] {
      next = body_.build(variables_);
      return std::vector<Value>{};
    });
    for (std::size_t n = 0; n < variables_.size(); ++n) {
      if (!is_blank_list(variables_[n]) || next[n].kind != Operand::Kind::Tensor) continue;
      const Shape item_shape = part(b_.shape(next[n].value), 1);
      for (const Dim& extent : item_shape) {
        for_each_variable(extent, [&](const Atom& symbol) {
          if (symbol.id > first_inner_symbol) refuse("it fills a list with items whose shape depends on the pass");
        });
      }
      const DType type = b_.type(next[n].value);
      variables_[n] = {zeroed_list(b_, variables_[n], item_shape, type), type};
    }
  }

  Builder& b_;
  const Subgraph& condition_;
  const Subgraph& body_;
  Operands variables_;
  std::vector<std::size_t> changing_;
};

Results lower_while(Builder& b, const Call& call) {
  WhileLoop loop(b, call);
  if (const std::optional<Operands> results = loop.unrolled()) return *results;
  return loop.as_loop();
}

}  // namespace

Operators control_operators() {
  return {
      {"Assert", lower_assert},        {"If", lower_if},
      {"PartitionedCall", lower_call}, {"StatefulPartitionedCall", lower_call},
      {"StatelessIf", lower_if},       {"StatelessWhile", lower_while},
      {"While", lower_while},
  };
}

}  // namespace webkiln::tfjs
