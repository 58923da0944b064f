#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <variant>
#include "transpiler/ir/operations.h"
#include "transpiler/ir/tensor.h"

namespace webkiln {

/// The most axes that a value may have. Reduction axes are numbered from here up.
inline constexpr int kMaxRank = 32;

struct ValueInfo {
  /// How it is stored. Until code is generated, only a constant has a storage-only type.
  DType dtype = DType::Float32;
  Shape shape;
  /// The model's name for it, if it has one.
  std::string name;
  /// A constant has no defining node, and every region sees it.
  std::optional<Tensor> constant;
  /// For a tensor of strings, such as a classifier's labels: the strings that its elements are positions in.
  std::vector<std::string> strings;
  /// Whether it may also hold -1, for any other string, as an input does.
  bool has_other_strings = false;
};

/// A class of a classifier.
using Label = std::variant<std::int64_t, std::string>;

/// A model's input or output, as its caller sees it.
struct Port {
  std::string name;
  /// Float16 where the model says so, though the value itself is Float32.
  DType dtype = DType::Float32;
  /// For a tensor of strings: as in its value.
  std::vector<std::string> strings;
  /// For scores that the model gives as maps: the key of each column.
  std::vector<Label> columns;
};

/// A whole model. `inputs` and `outputs` describe the parameters and the results of `body`.
/// Any further parameters are state that stays between runs, and the further results are that state after a run.
/// Each extent of an input is a number or a single symbol.
class Graph {
 public:
  Region body;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Symbols that last from one run to the next, each with its next value. They start at 0.
  std::vector<std::pair<Dim, Dim>> remembered;
  /// The one of those that the runtime starts at a random number instead, if an operator draws without a seed.
  std::optional<Dim> seed;

  Value new_value(DType dtype, Shape shape);
  Value new_constant(Tensor data);
  Dim new_symbol(std::string name, Interval range = {.low = 0}, std::int64_t typical = kTypicalExtent);
  /// A reduction axis that no other expression uses.
  Dim new_axis(const Dim& extent);

  /// References stay valid when values are added.
  ValueInfo& operator[](Value value) { return values_.at(value.id); }
  const ValueInfo& operator[](Value value) const { return values_.at(value.id); }
  [[nodiscard]] int value_count() const { return static_cast<int>(values_.size()); }

  [[nodiscard]] Expr load(Value source, std::vector<Expr> indices) const;
  [[nodiscard]] Expr load(Value source, const Index& index) const;
  /// Reads the element at a row-major offset.
  [[nodiscard]] Expr load_flat(Value source, const Expr& offset) const;
  /// The row-major offset that a Load reads.
  [[nodiscard]] Expr offset_of(const Expr& load) const;

 private:
  std::deque<ValueInfo> values_;
  int symbol_count_ = 0;
  int axis_count_ = kMaxRank;
};

std::string_view kind_name(const Node& node);
std::vector<Region*> regions_of(Node& node);
std::vector<const Region*> regions_of(const Node& node);
std::vector<Expr*> exprs_of(Node& node);
std::vector<const Expr*> exprs_of(const Node& node);

/// Everything that the node reads, without repeats: its inputs, its Loads, and what its regions take from outside.
std::vector<Value> values_read(const Node& node);
/// Makes the node, and the regions inside it, read `renamed(value)` wherever they read `value`.
void rename_reads(Node& node, const std::function<Value(Value)>& renamed);
/// Appends the origins that `node` does not list yet.
void add_origins(Node& node, const std::vector<Origin>& origins);

/// Visits inner regions before the region that holds them.
void for_each_region(Region& region, const std::function<void(Region&)>& visit);
void for_each_node(const Region& region, const std::function<void(const Node&)>& visit);

/// By name, the typical value of each dynamic extent of the graph's parameters.
std::map<std::string, std::int64_t> typical_values(const Graph& graph);

/// For each value id, how many nodes read it. Being a region's result counts as a reader.
std::vector<int> count_readers(const Graph& graph);

}  // namespace webkiln
