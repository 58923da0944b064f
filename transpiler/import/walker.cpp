#include "transpiler/import/walker.h"

#include <algorithm>
#include <unordered_map>

#include "transpiler/import/limits.h"
#include "transpiler/import/node_error.h"
#include "transpiler/import/schedule.h"
#include "transpiler/import/strings.h"

namespace webkiln {
namespace {

/// The model's graph, or one call of a function.
struct Frame {
  /// What the body's attribute references stand for.
  decltype(Call::attributes) attributes;
  /// Starts the names of the body's nodes.
  std::string prefix;
};

/// The names that one graph defines, inside those of the graphs around it.
struct Scope {
  const Frame& frame;
  const Scope* outer = nullptr;
  int depth = 0;
  std::unordered_map<std::string, Operand> operands;

  [[nodiscard]] const Operand& find(const std::string& name) const {
    if (const auto found = operands.find(name); found != operands.end()) return found->second;
    if (outer == nullptr) refuse("\"{}\" is read, but is not an input, a constant or the output of a node", name);
    return outer->find(name);
  }
};

class Walker {
 public:
  Walker(Builder& builder, const Model& model, const OperatorSet& operators)
      : builder_(builder), model_(model), operators_(operators) {}

  std::vector<Operand> lower_graph(const ModelGraph& graph, Scope scope, const std::vector<Operand>& inputs) {
    if (scope.depth > kMaxNesting)
      refuse("subgraphs and functions are nested past the limit of {} levels", kMaxNesting);
    if (inputs.size() > graph.inputs.size()) {
      refuse("its body takes {} inputs, but is given {}", graph.inputs.size(), inputs.size());
    }
    for (std::size_t n = 0; n < graph.inputs.size(); ++n) {
      scope.operands[graph.inputs[n].name] = n < inputs.size() ? inputs[n] : Operand();
    }
    for (const ModelNode& node : graph.nodes) {
      try {
        lower_node(node, scope);
      } catch (const NodeError&) {
        throw;
      } catch (const Error& error) {
        throw NodeError(error.fault(), scope.frame.prefix + node.name, node.type, error.what());
      }
    }
    std::vector<Operand> outputs;
    for (const Declaration& output : graph.outputs) outputs.push_back(scope.find(output.name));
    return outputs;
  }

 private:
  void lower_node(const ModelNode& node, Scope& scope) {
    if (++lowered_ > kMaxNodes) refuse("with its loops unrolled, the model is past the limit of {} nodes", kMaxNodes);
    Call call{.name = scope.frame.prefix + node.name,
              .domain = node.domain,
              .type = node.type,
              .version = node.version,
              .outputs = {}};
    for (const std::string& name : node.inputs) call.inputs.push_back(name.empty() ? Operand() : scope.find(name));
    for (const std::string& name : node.outputs) call.outputs.push_back(!name.empty());
    for (const auto& [name, attribute] : node.attributes) {
      if (auto resolved = resolve(attribute, scope)) call.attributes.emplace(name, std::move(*resolved));
    }
    const std::vector<Operand> results = dispatch(node, std::move(call), scope);
    for (std::size_t n = 0; n < node.outputs.size(); ++n) {
      const std::string& name = node.outputs[n];
      if (name.empty()) continue;
      if (n >= results.size())
        refuse("it names output {}, \"{}\", but the operator gives only {}", n, name, results.size());
      scope.operands[name] = results[n];
      if (results[n].kind != Operand::Kind::Tensor) continue;
      if (std::string& known = builder_.graph()[results[n].value].name; known.empty())
        known = scope.frame.prefix + name;
    }
  }

  [[nodiscard]] bool has_strings(const std::vector<Operand>& operands) const {
    return std::ranges::any_of(operands, [this](const Operand& operand) { return holds_strings(builder_, operand); });
  }

  std::vector<Operand> dispatch(const ModelNode& node, Call call, const Scope& scope) {
    if (operators_.contains(node.domain, node.type)) return operators_.lower(builder_, std::move(call));
    const auto local = model_.functions.find({node.domain, node.type, node.overload});
    if (local != model_.functions.end()) return call_function(local->second, call, scope);
    refuse_strings(builder_, call);
    ModelFunction function = operators_.standard_functions.body_for(builder_, call);
    schedule(function.body);
    return call_function(function, call, scope);
  }

  std::vector<Operand> call_function(const ModelFunction& function, const Call& call, const Scope& caller) {
    Frame frame{.attributes = call.attributes, .prefix = call.name + "/"};
    for (const auto& [name, fallback] : function.defaults) {
      if (call.has(name)) continue;
      if (auto resolved = resolve(fallback, caller)) frame.attributes.emplace(name, std::move(*resolved));
    }
    return lower_graph(function.body, {.frame = frame, .depth = caller.depth + 1}, call.inputs);
  }

  /// Nothing for a reference to an attribute that the caller left out.
  std::optional<Attribute> resolve(const ModelAttribute& attribute, const Scope& scope) {
    if (const auto* plain = std::get_if<Attribute>(&attribute)) return *plain;
    if (const auto* unusable = std::get_if<Unusable>(&attribute)) refuse("{}", unusable->reason);
    if (const auto* reference = std::get_if<AttributeReference>(&attribute)) {
      const auto found = scope.frame.attributes.find(reference->name);
      return found == scope.frame.attributes.end() ? std::nullopt : std::optional(found->second);
    }
    const ModelGraph& graph = *std::get<std::shared_ptr<ModelGraph>>(attribute);
    return Subgraph{
        graph.inputs.size(), graph.outputs.size(), [this, &graph, &scope](const std::vector<Operand>& inputs) {
          auto outputs = lower_graph(graph, {.frame = scope.frame, .outer = &scope, .depth = scope.depth + 1}, inputs);
          if (has_strings(outputs)) refuse("strings cannot come out of a branch or a loop");
          return outputs;
        }};
  }

  Builder& builder_;
  const Model& model_;
  const OperatorSet& operators_;
  std::int64_t lowered_ = 0;
};

}  // namespace

std::vector<Operand> lower_model(Builder& builder, const Model& model, const OperatorSet& operators,
                                 const std::vector<Operand>& inputs) {
  const Frame frame;
  return Walker(builder, model, operators).lower_graph(model.graph, {.frame = frame}, inputs);
}

}  // namespace webkiln
