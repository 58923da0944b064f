#include "transpiler/import/survey.h"

#include <algorithm>

#include "transpiler/import/limits.h"

namespace webkiln {
namespace {

class Survey {
 public:
  Survey(const Model& model, const OperatorSet& operators) : model_(model), operators_(operators) {}

  /// The number of nodes in the graph with its functions expanded.
  std::int64_t visit(const ModelGraph& graph, int depth) {
    if (depth > kMaxNesting) {
      refuse("subgraphs and functions are nested past the limit of {} levels; does a function call itself?",
             kMaxNesting);
    }
    std::int64_t size = 0;
    for (const ModelNode& node : graph.nodes) {
      size += visit(node, depth);
      if (size > kMaxNodes) refuse("with its functions expanded, the model is past the limit of {} nodes", kMaxNodes);
    }
    return size;
  }

  void report() const {
    if (unsupported_.empty()) return;
    std::string list;
    for (const auto& [name, use] : unsupported_) {
      list += text("\n  {}: node \"{}\"", name, use.first_node);
      if (use.count > 1) list += text(" and {} more", use.count - 1);
    }
    refuse(
        "the model uses {} unsupported operator{}:{}\nsupply custom operators with --ops, or cut the graph before "
        "these nodes with --output",
        unsupported_.size(), unsupported_.size() == 1 ? "" : "s", list);
  }

 private:
  struct Use {
    std::string first_node;
    int count = 0;
  };

  std::int64_t visit(const ModelNode& node, int depth) {
    std::int64_t size = 1;
    for (const auto& [key, attribute] : node.attributes) {
      if (const auto* graph = std::get_if<std::shared_ptr<ModelGraph>>(&attribute)) size += visit(**graph, depth + 1);
    }
    if (operators_.contains(node.domain, node.type)) return size;
    const FunctionName name{node.domain, node.type, node.overload};
    if (const auto function = model_.functions.find(name); function != model_.functions.end()) {
      if (!function_sizes_.contains(name)) {
        const std::int64_t body_size = visit(function->second.body, depth + 1);
        function_sizes_[name] = body_size;
      }
      return size + function_sizes_[name];
    }
    if (!operators_.standard_functions.defines(node)) {
      Use& use = unsupported_[node.domain.empty() ? node.type : node.domain + "::" + node.type];
      if (use.count++ == 0) use.first_node = node.name;
    }
    return size;
  }

  const Model& model_;
  const OperatorSet& operators_;
  std::map<FunctionName, std::int64_t> function_sizes_;
  std::map<std::string, Use> unsupported_;
};

}  // namespace

void survey(const Model& model, const OperatorSet& operators) {
  Survey survey(model, operators);
  survey.visit(model.graph, 0);
  survey.report();
}

}  // namespace webkiln
