#include "transpiler/interpreter/interpreter.h"

#include <algorithm>
#include <map>

#include "transpiler/interpreter/conversion.h"
#include "transpiler/interpreter/evaluate_map.h"
#include "transpiler/interpreter/products.h"
#include "transpiler/interpreter/routines.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The tensor in its compute type.
Tensor widened(const Tensor& tensor) { return converted(tensor, compute_type(tensor.dtype())); }

class Interpreter {
 public:
  explicit Interpreter(Graph graph) : graph_(std::move(graph)) {}

  std::vector<Tensor> run_model(const std::vector<Tensor>& inputs, const ValueObserver& observe) {
    if (inputs.size() != graph_.inputs.size()) {
      fail(Fault::Usage, "the model takes {} inputs, but {} were given", graph_.inputs.size(), inputs.size());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) bind_input(graph_.inputs[i], graph_.body.parameters[i], inputs[i]);
    for (const auto& [symbol, next] : graph_.remembered) bind(symbol, 0);
    for (const Node& node : graph_.body.nodes) {
      run(node);
      if (!observe) continue;
      for (const Value output : node.outputs) observe(node, output, tensor(output));
    }
    return tensors(graph_.body.results);
  }

 private:
  [[nodiscard]] std::int64_t symbol(const Atom& atom) const {
    const auto found = symbols_.find(atom.id);
    if (found == symbols_.end()) bug(text("the symbol {} is used before it is bound", atom.name));
    return found->second;
  }
  [[nodiscard]] std::int64_t value_of(const Dim& dim) const {
    return evaluate(dim, [this](const Atom& atom) { return symbol(atom); });
  }
  void bind(const Dim& symbol, std::int64_t value) {
    if (const Atom* atom = symbol.as_atom()) symbols_[atom->id] = value;
  }

  [[nodiscard]] std::vector<std::int64_t> extents_of(Value value) const {
    std::vector<std::int64_t> extents;
    for (const Dim& extent : graph_[value].shape) extents.push_back(value_of(extent));
    expect(std::ranges::all_of(extents, [](std::int64_t extent) { return extent >= 0; }), "an extent is negative");
    return extents;
  }

  [[nodiscard]] const Tensor& tensor(Value value) const {
    if (const std::optional<Tensor>& constant = graph_[value].constant) return *constant;
    const auto found = values_.find(value);
    expect(found != values_.end(), "a value is read before it is computed");
    return found->second;
  }
  [[nodiscard]] std::vector<Tensor> tensors(const std::vector<Value>& values) const {
    std::vector<Tensor> result;
    result.reserve(values.size());
    for (const Value value : values) result.push_back(widened(tensor(value)));
    return result;
  }

  void bind_input(const Port& port, Value parameter, const Tensor& given) {
    const ValueInfo& info = graph_[parameter];
    bool fits = compute_type(given.dtype()) == info.dtype && given.shape().size() == info.shape.size();
    for (std::size_t axis = 0; fits && axis < info.shape.size(); ++axis) {
      if (const Atom* atom = info.shape[axis].as_atom()) symbols_.try_emplace(atom->id, given.shape()[axis]);
      fits = value_of(info.shape[axis]) == given.shape()[axis];
    }
    if (!fits) {
      fail(Fault::Usage, "input \"{}\" must be {} {}, but is {} {}", port.name, name_of(port.dtype),
           to_string(info.shape), name_of(given.dtype()), to_string(shape_of(given.shape())));
    }
    values_.insert_or_assign(parameter, widened(given));
  }

  /// Gives `data` to the `targets`, and binds those of `defined` that stand in their shapes.
  void assign(const std::vector<Value>& targets, const std::vector<Tensor>& data, const std::vector<Dim>& defined) {
    for (std::size_t i = 0; i < data.size(); ++i) {
      const Shape& shape = graph_[targets[i]].shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (std::ranges::find(defined, shape[axis]) != defined.end()) bind(shape[axis], data[i].shape().at(axis));
      }
    }
    for (std::size_t i = 0; i < data.size(); ++i) {
      expect(extents_of(targets[i]) == data[i].shape(), "a region's result has another shape than its destination");
      values_.insert_or_assign(targets[i], data[i]);
    }
  }

  Tensor& allocate(Value value) {
    return values_.insert_or_assign(value, Tensor(graph_[value].dtype, extents_of(value))).first->second;
  }

  std::vector<Tensor> run(const Region& region) {
    for (const Node& node : region.nodes) run(node);
    return tensors(region.results);
  }
  void run(const Node& node) {
    std::visit([&](const auto& operation) { run(operation, node); }, node.operation);
  }

  template <typename Composite>
  void run(const Composite& /*operation*/, const Node& node) {
    for (const Node& part : decompose(graph_, node)) run(part);
  }

  void run(const Map& map, const Node& node) {
    const Bindings bindings{.tensor = [this](Value value) -> const Tensor& { return tensor(value); },
                            .symbol = [this](const Atom& atom) { return symbol(atom); },
                            .check_every_axis = true};
    evaluate_map(graph_, map.body, bindings, allocate(node.outputs[0]));
  }

  void run(const MatMul& /*operation*/, const Node& node) {
    const std::vector<Tensor> inputs = tensors(node.inputs);
    multiply_matrices(inputs[0], inputs[1], allocate(node.outputs[0]));
  }

  void run(const Conv& conv, const Node& node) {
    const std::vector<Tensor> inputs = tensors(node.inputs);
    const std::array pad_before{value_of(conv.window.pad_before[0]), value_of(conv.window.pad_before[1])};
    convolve(conv, pad_before, inputs[0], inputs[1], allocate(node.outputs[0]));
  }

  void run(const Routine& routine, const Node& node) {
    std::vector<Tensor> outputs;
    for (const Value output : node.outputs) outputs.push_back(allocate(output));
    run_routine(routine, tensors(node.inputs), outputs);
  }

  static void run(const Custom& /*custom*/, const Node& node) {
    fail(Fault::Model, "node \"{}\" ({}) has kernels of its own, which the reference interpreter cannot run",
         node.origins.front().name, node.origins.front().op_type);
  }

  void run(const Read& read, const Node& node) {
    std::int64_t position = 0;
    for (const Dim& symbol : read.symbols) bind(symbol, tensor(node.inputs[0]).integer_at(position++));
  }

  void run(const Check& check, const Node& node) {
    if (value_of(check.condition) != 0) return;
    std::string message = check.message;
    for (const Dim& shown : check.shown) {
      const std::size_t slot = message.find("{}");
      if (slot != std::string::npos) message.replace(slot, 2, std::to_string(value_of(shown)));
    }
    if (node.origins.empty()) throw Error(Fault::Model, message);
    fail(Fault::Model, "node \"{}\" ({}): {}", node.origins[0].name, node.origins[0].op_type, message);
  }

  void run(const Guard& guard, const Node& node) {
    const std::int64_t word = tensor(node.inputs[0]).integer_at(0);
    run(Check{word == kNoFault ? 1 : 0, guard.message, joined({{word}, guard.shown})}, node);
  }

  void run(const If& choice, const Node& node) {
    assign(node.outputs, run(value_of(choice.condition) != 0 ? choice.then_region : choice.else_region),
           choice.defined);
  }

  void run(const Loop& loop, const Node& node) {
    const std::size_t carried = node.inputs.size();
    std::vector<Tensor> state = tensors(node.inputs);
    std::vector<std::vector<Tensor>> stacks(node.outputs.size() - carried);
    assign(loop.body.parameters, state, loop.defined);
    bind(loop.counter, 0);
    bool proceed = true;
    for (std::int64_t passes = 0; proceed && passes < value_of(loop.limit); bind(loop.counter, ++passes)) {
      const std::vector<Tensor> results = run(loop.body);
      proceed = value_of(loop.proceed) != 0;
      std::copy_n(results.begin(), carried, state.begin());
      for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[carried + i]);
      assign(loop.body.parameters, state, loop.defined);
    }
    assign(node.outputs, state, {});
    for (std::size_t i = 0; i < stacks.size(); ++i) stack(stacks[i], node.outputs[carried + i]);
  }

  void stack(const std::vector<Tensor>& slices, Value output) {
    // With no pass made, nothing has bound the symbols that the body defines.
    for (const Dim& extent : graph_[output].shape) {
      for_each_variable(extent, [this](const Atom& atom) { symbols_.try_emplace(atom.id, 0); });
    }
    const std::span<std::byte> target = allocate(output).bytes();
    auto next = target.begin();
    for (const Tensor& slice : slices) {
      if (slice.byte_count() * std::ssize(slices) != std::ssize(target)) {
        fail(Fault::Model, "the passes of a loop give values of different shapes to stack");
      }
      next = std::ranges::copy(slice.bytes(), next).out;
    }
  }

  /// A copy, because decomposing adds values.
  Graph graph_;
  std::map<Value, Tensor> values_;
  std::map<int, std::int64_t> symbols_;
};

}  // namespace

double work_per_element(const Expr& body) {
  double work = 1;
  walk(body, [&](const Expr& expr) {
    if (expr.op() == Op::Reduce) work *= estimate(extent_of(expr));
  });
  return work;
}

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const ValueObserver& observe) {
  expect(graph.body.parameters.size() == graph.inputs.size(), "the interpreter keeps no state");
  return Interpreter(graph).run_model(inputs, observe);
}

}  // namespace webkiln
