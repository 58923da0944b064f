#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Appends nodes to a graph, and folds as it goes.
///
/// A small Map whose inputs are known is evaluated element by element: to a constant, or to expressions of symbols.
/// So Shape, Gather, Concat, arithmetic and the like need no shape rule of their own, and `dims_of` sees through them.
/// Large constant Maps, such as a weight's transpose or its dequantisation, are left to the passes.
class Builder {
 public:
  explicit Builder(Graph& graph);

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] const Shape& shape(Value value) const { return graph_[value].shape; }
  [[nodiscard]] int rank(Value value) const { return static_cast<int>(shape(value).size()); }
  /// The type that loading gives.
  [[nodiscard]] DType type(Value value) const { return compute_type(graph_[value].dtype); }

  /// Names the model's node that the next nodes come from.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  [[nodiscard]] const Origin& origin() const { return origin_; }

  Value input(const Port& port, Shape shape);
  void output(const Port& port, Value value);
  Value constant(Tensor data) { return graph_.new_constant(std::move(data)); }

  /// The value whose element at each index is `element(index)`. Most operators are one call of this.
  /// `element` is called once; when the shape is provably empty its result serves only for its type.
  Value map(const Shape& shape, const std::function<Expr(const Index&)>& element);
  [[nodiscard]] Expr load(Value source, const Index& index) const;
  [[nodiscard]] Expr load(Value source, std::vector<Expr> indices) const;
  /// Folds `element` over every index of `extents` with Add, Mul, Min or Max.
  Expr reduce(Op combine, const Shape& extents, const std::function<Expr(const Index&)>& element);
  /// Folds over the first `count` indices, where `count` may depend on data and never passes `most`.
  Expr reduce_counted(Op combine, const Dim& most, const Expr& count, const std::function<Expr(const Dim&)>& element);

  /// Appends any other node. Its outputs come from `graph().new_value`.
  void add(Operation operation, std::vector<Value> inputs, std::vector<Value> outputs);

  /// The value that a Map of the open region made `value` from by only reshaping it, or else `value`.
  [[nodiscard]] Value before_reshape(Value value) const;

  /// Collects the nodes that `build` appends into a region, whose results it returns.
  Region region(std::vector<Value> parameters, const std::function<std::vector<Value>()>& build);

  /// Fails now if `condition` is provably zero, and checks it at run time unless it is provably not.
  /// Each "{}" in the message stands for the next of `shown`.
  void require(const Dim& condition, const std::string& message, const std::vector<Dim>& shown = {});

  /// The elements, if they are known at compile time. Evaluates Maps of constants of any size when it has to.
  std::optional<Tensor> constant_of(Value value);
  /// The elements of a small value as expressions of symbols and numbers, if they are known so.
  [[nodiscard]] std::optional<std::vector<Expr>> elements_of(Value value) const;
  /// The elements of an integer or Bool value of static size. Those that depend on data are read into new symbols at
  /// run time, saturated to Int32; `range` is what the model must keep them within, and is checked.
  std::vector<Dim> dims_of(Value value, Interval range = {});
  /// The opposite of `dims_of`: a vector that holds `dims`.
  Value vector_of(const std::vector<Dim>& dims, DType dtype = DType::Int64);

 private:
  [[nodiscard]] std::optional<Expr> known_element(const Expr& load) const;
  [[nodiscard]] std::optional<std::vector<Expr>> try_elements(const Shape& shape, const Expr& body) const;
  const std::vector<Dim>& read_at_run_time(Value value);

  Graph& graph_;
  std::vector<Node>* nodes_;
  Origin origin_;
  std::map<Value, std::vector<Expr>> elements_;
  /// The bodies of Maps that depend on constants alone.
  std::map<Value, Expr> unevaluated_;
  /// The symbols that values were read into, in the regions now open.
  std::map<Value, std::vector<Dim>> read_;
};

}  // namespace webkiln
