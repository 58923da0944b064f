#include "transpiler/builder/control.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/operations/control_flow.h"
#include "transpiler/tensorflow/families.h"
#include "transpiler/tensorflow/list.h"

namespace webkiln::tensorflow {
namespace {

/// Most loops in converted models map over a batch of one image. Unrolled, they keep their shapes static.
constexpr int kMostUnrolledPasses = 4;

Value as_condition(Builder& b, const Operand& operand) {
  return reshape(b, convert(b, tensor_of(operand, "a condition"), DType::Bool), {});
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
  return choose_branch(b, condition_of(b, condition), function_of(call, "then_branch", arguments.size()),
                       function_of(call, "else_branch", arguments.size()), arguments);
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
        proceeds = proceeds_with(variables);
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
    const ModelBody pass = [&](const Dim& /*counter*/, const Operands& carried) {
      const Operands next = body_.build(with_changing(carried));
      return ModelPass{.carried = changing(next), .proceed = proceeds_with(next)};
    };
    return with_changing(
        loop_with_sequences(b_, proceeds_with(variables_) * INT32_MAX, changing(variables_), pass).carried);
  }

 private:
  Dim proceeds_with(const Operands& variables) {
    return condition_of(b_, as_condition(b_, condition_.build(variables)[0]));
  }

  [[nodiscard]] Operands changing(const Operands& variables) const {
    Operands chosen;
    for (const std::size_t n : changing_) chosen.push_back(variables[n]);
    return chosen;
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
      const Shape item_shape =
          part(b_.shape(require_rank(b_, next[n].value, 1, kMaxRank, "the list that its body gives")), 1);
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

}  // namespace webkiln::tensorflow
