#include "transpiler/import/import_model.h"

#include <algorithm>
#include <set>

#include "transpiler/import/ports.h"
#include "transpiler/import/schedule.h"
#include "transpiler/import/survey.h"
#include "transpiler/import/walker.h"

namespace webkiln {
namespace {

void choose_outputs(ModelGraph& graph, const std::vector<std::string>& names) {
  std::vector<Declaration> chosen;
  for (const std::string& name : names) {
    const bool exists = std::ranges::count(graph.inputs, name, &Declaration::name) > 0 ||
                        std::ranges::any_of(graph.nodes, [&](const ModelNode& node) { return node.defines(name); });
    if (name.empty() || !exists) {
      fail(Fault::Usage, "--output: the model has no value named \"{}\"; name an output of one of its nodes", name);
    }
    chosen.push_back({.name = name});
  }
  graph.outputs = std::move(chosen);
}

void drop_repeated_outputs(ModelGraph& graph) {
  std::set<std::string> seen;
  std::erase_if(graph.outputs, [&](const Declaration& output) { return !seen.insert(output.name).second; });
}

}  // namespace

Graph import_model(Model model, OperatorSet operators, const ImportOptions& options) {
  check_pinned_names(model.graph.inputs, options);
  if (!options.outputs.empty()) choose_outputs(model.graph, options.outputs);
  if (model.graph.outputs.empty()) refuse("the model has no outputs; choose some with --output");
  drop_repeated_outputs(model.graph);

  const std::set<std::string> needed = schedule(model.graph);
  if (!options.outputs.empty()) {
    std::erase_if(model.graph.inputs, [&](const Declaration& input) { return !needed.contains(input.name); });
  }
  for (auto& [name, function] : model.functions) schedule(function.body);

  operators.add(options.custom_operators);
  survey(model, operators);

  Graph graph;
  Builder builder(graph);
  const auto outputs = lower_model(builder, model, operators, declare_inputs(builder, model.graph.inputs, options));
  for (std::size_t n = 0; n < outputs.size(); ++n) declare_output(builder, model.graph.outputs[n], outputs[n]);
  return graph;
}

}  // namespace webkiln
