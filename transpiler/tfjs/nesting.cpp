#include "transpiler/tfjs/nesting.h"

#include <algorithm>
#include <set>

#include "transpiler/import/limits.h"
#include "transpiler/import/node_error.h"
#include "transpiler/tfjs/frames.h"

namespace webkiln::tfjs {
namespace {

/// What all the graphs of one model share.
struct Library {
  const std::map<std::string, GraphDef>& functions;
  std::int64_t nodes_made = 0;
};

std::vector<Declaration> declared(const std::vector<std::string>& names) {
  std::vector<Declaration> declarations;
  for (const std::string& name : names) declarations.push_back({.name = name});
  return declarations;
}

std::vector<std::string> value_names(const std::vector<Edge>& edges) {
  std::vector<std::string> names;
  for (const Edge& edge : edges) names.push_back(edge.value_name());
  return names;
}

ModelNode identity(const std::string& input, const std::string& output) {
  return {.name = output, .domain = kDomain, .type = "Identity", .inputs = {input}, .outputs = {output}};
}

/// Carrying these through the loop would hide that they are weights, axes or shapes.
Integers invariant_variables(const ModelGraph& body) {
  std::map<std::string, std::string> copied_from;
  for (const ModelNode& node : body.nodes) {
    if (node.type == "Identity" && node.inputs.size() == 1) copied_from[node.outputs[0]] = node.inputs[0];
  }
  Integers invariant;
  for (std::size_t n = 0; n < std::min(body.inputs.size(), body.outputs.size()); ++n) {
    std::string name = body.outputs[n].name;
    for (std::size_t steps = 0; steps < copied_from.size() && copied_from.contains(name); ++steps) {
      name = copied_from[name];
    }
    if (name == body.inputs[n].name) invariant.push_back(static_cast<std::int64_t>(n));
  }
  return invariant;
}

bool asserts(const ModelNode& node) {
  return node.type == "Assert" || std::ranges::any_of(node.attributes, [](const auto& entry) {
           const auto* subgraph = std::get_if<std::shared_ptr<ModelGraph>>(&entry.second);
           return subgraph != nullptr && !(*subgraph)->effects.empty();
         });
}

/// Sorts the nodes of one graph by the frame that they run in, and makes a subgraph of each frame.
class Nester {
 public:
  Nester(const GraphDef& graph, Library& library, int depth)
      : graph_(graph), library_(library), depth_(depth), frames_(graph) {
    if (depth > kMaxNesting) {
      refuse("functions are nested past the limit of {} levels; does one call itself?", kMaxNesting);
    }
    for (const Edge& edge : graph.results) outputs_read_[edge.node].insert(edge.output);
    for (const NodeDef& node : graph.nodes) {
      for (const Edge& edge : node.inputs) outputs_read_[edge.node].insert(edge.output);
    }
    for (const NodeDef& node : graph.nodes) sort_node(node);
  }

  ModelGraph whole_graph() { return graph_of({}, graph_.parameters, value_names(graph_.results)); }

 private:
  struct Variable {
    std::string name;
    std::string first;
    std::string next;
  };

  struct WhileLoop {
    std::string condition;
    std::vector<Variable> variables;
  };

  /// A predicate, and the number of Merges on the way to it. Merges that agree in both cannot depend on each other.
  using Choice = std::pair<std::string, int>;

  struct Contents {
    std::vector<ModelNode> nodes;
    std::map<Choice, std::vector<const NodeDef*>> merges;
    std::map<std::string, WhileLoop> loops;
  };

  static std::string last_value_of(const std::string& variable) { return variable + ":last"; }

  WhileLoop& loop_of(Frame frame) {
    const std::string name = frame.back().name;
    frame.pop_back();
    return contents_[frame].loops[name];
  }

  void copy(const Frame& frame, const std::string& input, const std::string& output) {
    contents_[frame].nodes.push_back(identity(input, output));
  }

  void sort_node(const NodeDef& node) {
    const Frame& frame = frames_.frame_of(node);
    const auto input = [&](std::size_t n) { return node.inputs[n].value_name(); };
    switch (frames_.role_of(node)) {
      case Role::Plain: contents_[frame].nodes.push_back(plain_node(node)); break;
      case Role::Copy: copy(frame, input(0), node.name); break;
      case Role::BranchSwitch:
        for (const Edge& side : {Edge{node.name, 0}, Edge{node.name, 1}}) {
          copy(frames_.frame_of(side), input(0), side.value_name());
        }
        break;
      case Role::BranchMerge:
        contents_[frame].merges[{frames_.frame_of(node.inputs[0]).back().name, frames_.stage_of(node)}].push_back(
            &node);
        break;
      case Role::LoopMerge: {
        const std::size_t entry = frames_.producer(node.inputs[0])->op == "Enter" ? 0 : 1;
        const std::string first = frames_.producer(node.inputs[entry])->inputs[0].value_name();
        loop_of(frame).variables.push_back({.name = node.name, .first = first, .next = input(1 - entry)});
        break;
      }
      case Role::LoopCondition: loop_of(frame).condition = input(0); break;
      case Role::LoopSwitch: copy(frame, input(0), Edge{node.name, 1}.value_name()); break;
      case Role::LoopExit:
        copy(frame, last_value_of(frames_.producer(node.inputs[0])->inputs[0].value_name()), node.name);
        break;
    }
  }

  ModelNode plain_node(const NodeDef& node) {
    ModelNode result{.name = node.name,
                     .domain = kDomain,
                     .type = node.op,
                     .inputs = value_names(node.inputs),
                     .outputs = {node.name},
                     .attributes = node.attributes};
    // The other inputs of an Assert only make up its message, and are mostly strings.
    if (node.op == "Assert" && result.inputs.size() > 1) result.inputs.resize(1);
    for (const int output : outputs_read_[node.name]) {
      result.outputs.resize(output + 1);
      result.outputs.back() = Edge{node.name, output}.value_name();
    }
    return result;
  }

  /// Every node of the frame is in it. Scheduling drops those that `outputs` do not need.
  ModelGraph graph_of(const Frame& frame, const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs) {
    const Contents& contents = contents_[frame];
    ModelGraph graph{.inputs = declared(inputs), .outputs = declared(outputs), .nodes = contents.nodes};
    for (ModelNode& node : graph.nodes) expand_functions(node);
    for (const auto& [choice, merges] : contents.merges) graph.nodes.push_back(if_node(frame, choice.first, merges));
    for (const auto& [name, loop] : contents.loops) graph.nodes.push_back(while_node(frame, name, loop));
    for (ModelNode& node : graph.nodes) {
      if (asserts(node) && !node.outputs.empty()) graph.effects.push_back(node.outputs[0]);
      const auto body = node.attributes.find("body");
      if (body == node.attributes.end()) continue;
      if (const auto* subgraph = std::get_if<std::shared_ptr<ModelGraph>>(&body->second)) {
        node.attributes["invariant"] = Attribute(invariant_variables(**subgraph));
      }
    }
    library_.nodes_made += std::ssize(graph.nodes);
    if (library_.nodes_made > kMaxNodes) {
      refuse("with its functions expanded, the model is past the limit of {} nodes", kMaxNodes);
    }
    return graph;
  }

  std::shared_ptr<ModelGraph> subgraph(Frame frame, const Scope& inner, const std::vector<std::string>& inputs,
                                       const std::vector<std::string>& outputs) {
    frame.push_back(inner);
    return std::make_shared<ModelGraph>(graph_of(frame, inputs, outputs));
  }

  void expand_functions(ModelNode& node) {
    for (auto& [key, attribute] : node.attributes) {
      const auto* reference = std::get_if<AttributeReference>(&attribute);
      if (reference == nullptr) continue;
      const auto function = library_.functions.find(reference->name);
      if (function == library_.functions.end()) {
        attribute = Unusable{text("the function \"{}\" is not in the model's library", reference->name)};
      } else {
        attribute = std::make_shared<ModelGraph>(Nester(function->second, library_, depth_ + 1).whole_graph());
      }
    }
  }

  ModelNode if_node(const Frame& frame, const std::string& predicate, const std::vector<const NodeDef*>& merges) {
    ModelNode node{.name = merges[0]->name, .domain = kDomain, .type = "If", .inputs = {predicate}};
    std::map<Scope::Kind, std::vector<std::string>> results;
    for (const NodeDef* merge : merges) {
      node.outputs.push_back(merge->name);
      for (const Edge& input : merge->inputs)
        results[frames_.frame_of(input).back().kind].push_back(input.value_name());
    }
    node.attributes["then_branch"] = subgraph(frame, {Scope::Kind::Then, predicate}, {}, results[Scope::Kind::Then]);
    node.attributes["else_branch"] = subgraph(frame, {Scope::Kind::Else, predicate}, {}, results[Scope::Kind::Else]);
    return node;
  }

  ModelNode while_node(const Frame& frame, const std::string& name, const WhileLoop& loop) {
    if (loop.condition.empty()) throw NodeError(Fault::Model, name, "While", "the loop has no LoopCond");
    ModelNode node{.name = name, .domain = kDomain, .type = "While"};
    std::vector<std::string> current;
    std::vector<std::string> next;
    for (const Variable& variable : loop.variables) {
      node.inputs.push_back(variable.first);
      node.outputs.push_back(last_value_of(variable.name));
      current.push_back(variable.name);
      next.push_back(variable.next);
    }
    const auto condition = subgraph(frame, {Scope::Kind::Loop, name}, current, {loop.condition});
    // The frame's assertions belong to the body, which does not run on the values that end the loop.
    condition->effects.clear();
    node.attributes["cond"] = condition;
    node.attributes["body"] = subgraph(frame, {Scope::Kind::Loop, name}, current, next);
    return node;
  }

  const GraphDef& graph_;
  Library& library_;
  int depth_;
  Frames frames_;
  std::map<std::string, std::set<int>> outputs_read_;
  std::map<Frame, Contents> contents_;
};

}  // namespace

ModelGraph nest(const GraphDef& graph, const std::map<std::string, GraphDef>& functions) {
  Library library{.functions = functions};
  return Nester(graph, library, 0).whole_graph();
}

}  // namespace webkiln::tfjs
