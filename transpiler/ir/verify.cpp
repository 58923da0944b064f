#include "transpiler/ir/verify.h"

#include <algorithm>
#include <utility>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/verify_templates.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), visible_(graph.value_count()), defined_(graph.value_count()) {}

  void check_region(const Region& region) {
    std::vector<Value> local = region.parameters;
    for (const Value parameter : region.parameters) define(parameter);
    for (const Node& node : region.nodes) {
      check_node(node);
      node_ = &node;
      for (const Value output : node.outputs) define(output);
      local.insert(local.end(), node.outputs.begin(), node.outputs.end());
    }
    for (const Value result : region.results) check_visible(result);
    for (const Value value : local) visible_[value.id] = false;
  }

 private:
  void demand(bool holds, std::string_view rule) const {
    if (holds) return;
    if (node_ == nullptr || node_->origins.empty()) bug(rule);
    bug(text("{}, in a {} from node \"{}\" ({})", rule, kind_name(*node_), node_->origins.front().name,
             node_->origins.front().op_type));
  }

  void define(Value value) {
    const ValueInfo& info = graph_[value];
    demand(!defined_[value.id] && !info.constant, "a value is defined twice");
    demand(info.dtype == compute_type(info.dtype), "only a constant may have a storage type");
    demand(std::ranges::none_of(info.shape, [](const Dim& extent) { return has_axis(extent); }),
           "an extent depends on a loop axis");
    defined_[value.id] = visible_[value.id] = true;
  }

  void check_visible(Value value) const {
    demand(visible_[value.id] || graph_[value].constant.has_value(), "a value is read before it is defined");
  }

  void check_expr(const Expr& expr, std::size_t axis_count) const {
    for (const Expr& load : loads_of(expr)) {
      check_visible(load->source);
      const ValueInfo& source = graph_[load->source];
      demand(load.type() == compute_type(source.dtype), "a load has another type than its source");
      demand(load->operands.size() == source.shape.size(), "a load has another rank than its source");
    }
    for (const int axis : free_axes(expr)) demand(std::cmp_less(axis, axis_count), "an axis is not bound");
  }

  void check_alike(const std::vector<Value>& a, const std::vector<Value>& b, std::size_t count) const {
    demand(a.size() >= count && b.size() >= count, "a region has too few parameters or results");
    for (std::size_t i = 0; i < count; ++i) {
      demand(compute_type(graph_[a[i]].dtype) == compute_type(graph_[b[i]].dtype) &&
                 graph_[a[i]].shape.size() == graph_[b[i]].shape.size(),
             "a value changes its type or rank on its way through a region");
    }
  }

  void check_operands(const Node& node, std::size_t count) const {
    demand(node.inputs.size() == count && node.outputs.size() == 1, "a node has the wrong number of operands");
    for (const Value input : node.inputs) {
      demand(compute_type(graph_[input].dtype) == DType::Float32, "an operand is not Float32");
      demand(graph_[input].shape.size() == graph_[node.outputs[0]].shape.size(), "an operand has the wrong rank");
    }
  }

  void check_node(const Node& node) {
    for (const Region* region : regions_of(node)) check_region(*region);
    node_ = &node;
    for (const Value input : node.inputs) check_visible(input);
    if (const auto* map = node.as<Map>()) {
      check_operands(node, 0);
      demand(map->body.type() == graph_[node.outputs[0]].dtype, "a Map's body has another type than its output");
      demand(!contains(map->body, Op::Accumulator), "a Map has no accumulator");
      check_expr(map->body, graph_[node.outputs[0]].shape.size());
    } else if (node.as<MatMul>() != nullptr || node.as<Conv>() != nullptr) {
      check_operands(node, 2);
    } else if (node.as<Softmax>() != nullptr) {
      check_operands(node, 1);
    } else if (const auto* choice = node.as<If>()) {
      check_alike(choice->then_region.results, node.outputs, node.outputs.size());
      check_alike(choice->else_region.results, node.outputs, node.outputs.size());
    } else if (const auto* loop = node.as<Loop>()) {
      demand(loop->body.results.size() == node.outputs.size(), "a Loop needs an output for each result");
      check_alike(loop->body.parameters, node.inputs, node.inputs.size());
      check_alike(loop->body.parameters, loop->body.results, node.inputs.size());
    } else {
      for (const Expr* expr : exprs_of(node)) check_expr(*expr, kColumnAxis + 1);
      check_template(graph_, node, [&](bool holds, std::string_view rule) { demand(holds, rule); });
    }
  }

  const Graph& graph_;
  std::vector<bool> visible_;
  std::vector<bool> defined_;
  const Node* node_ = nullptr;
};

}  // namespace

void verify(const Graph& graph) {
  expect(graph.inputs.size() <= graph.body.parameters.size() &&
             graph.body.parameters.size() - graph.inputs.size() == graph.body.results.size() - graph.outputs.size(),
         "a graph needs a port for each parameter and result that is not state");
  Verifier(graph).check_region(graph.body);
}

}  // namespace webkiln
