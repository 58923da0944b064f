#include "codegen/schedule.h"

#include <algorithm>
#include <utility>

#include "codegen/gpu/guard_overflow.h"
#include "codegen/placement.h"
#include "codegen/step_writer.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// `problem`, after the names of the model's nodes that it may come from.
std::string message_of(const Node& node, const std::string& problem) {
  if (node.origins.empty() || problem.starts_with("node ")) return problem;
  std::vector<std::string> names;
  for (const Origin& origin : node.origins) names.push_back(text("\"{}\" ({})", origin.name, origin.op_type));
  return text("node {}: {}", replace_all(join(names, " or "), "{}", "{ }"), problem);
}

class Scheduler {
 public:
  Scheduler(Graph graph, const Target& target, const Target& host)
      : graph_(std::move(graph)),
        target_(target),
        placement_(place(graph_, target)),
        writer_(graph_, program_, target, host) {}

  Program run() {
    program_.is_gpu = target_.is_gpu();
    if (program_.is_gpu) guard_overflow(graph_, placement_);
    target_.adapt(graph_, placement_);
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      const Value input = graph_.body.parameters[i];
      const bool on_host = placement_.host_inputs.contains(input) || writer_.needs_host(input);
      program_.inputs.push_back({graph_.inputs[i], graph_[input].shape, writer_.define(input, on_host)});
    }
    add_state();
    for (const Node& node : graph_.body.nodes) {
      if (!program_.is_gpu || exprs_of(node).empty() || placement_.on_host.contains(node.outputs[0])) continue;
      for (const Value source : values_read(node)) read_by_shaders_.insert(source);
    }
    for (const Value input : std::span(graph_.body.parameters).first(graph_.inputs.size())) send_early(input);
    readers_ = count_readers(graph_);
    add_nodes(graph_.body.nodes);
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Value output = graph_.body.results[i];
      program_.outputs.push_back({graph_.outputs[i], graph_[output].shape, writer_.in_slot(output)});
    }
    return std::move(program_);
  }

 private:
  /// Gives each state its buffer, which is also the home of every later version of it.
  void add_state() {
    program_.remembered = graph_.remembered;
    program_.seed = graph_.seed;
    for (const Value state : std::span(graph_.body.parameters).subspan(graph_.inputs.size())) {
      const BufferId buffer = writer_.new_buffer(
          {.dtype = graph_[state].dtype, .is_host = writer_.needs_host(state), .is_permanent = true, .is_state = true});
      writer_.grow(writer_.set_home(state, buffer), writer_.count_of(state));
    }
    for_each_node(graph_.body, [&](const Node& node) {
      if (node.as<Append>() != nullptr) writer_.set_home(node.outputs[0], writer_.home_of(node.inputs[0]));
    });
  }

  /// An upload ends the GPU's pass, so one that is sure to come is made as soon as its value is there.
  void send_early(Value value) {
    if (read_by_shaders_.contains(value)) writer_.send_to_gpu(value);
  }

  /// The buffer of the state that a result of a branch is, if it is one.
  [[nodiscard]] std::optional<BufferId> state_behind(const Region& region, std::size_t position) const {
    const Value result = region.results[position];
    if (writer_.has_home(result)) {
      const BufferId home = writer_.home_of(result);
      return program_.buffers[home].is_state ? std::optional(home) : std::nullopt;
    }
    for (const Node& node : region.nodes) {
      const auto output = std::ranges::find(node.outputs, result);
      if (node.as<If>() != nullptr && output != node.outputs.end())
        return state_behind(node.as<If>()->then_region, output - node.outputs.begin());
    }
    return std::nullopt;
  }

  void add_guard(const Node& node, const Guard& guard) {
    const BufferId word = writer_.in_slot(node.inputs[0]);
    Buffer& buffer = program_.buffers[word];
    // The next pass of a loop would overwrite the word before it was read.
    const bool is_deferred = program_.is_gpu && !buffer.is_host && open_loops_ == 0;
    buffer.is_permanent = buffer.is_permanent || is_deferred;
    writer_.emit(GuardStep{
        .word = word, .message = message_of(node, guard.message), .shown = guard.shown, .is_deferred = is_deferred});
  }

  void commit_to(const Node& node, const Append& addition) {
    const Dim held = writer_.count_of(node.inputs[0]);
    if (addition.kept != held) writer_.emit(CommitStep{is_less(addition.kept, held)});
  }

  void add_append(const Node& node, const Append& addition) {
    commit_to(node, addition);
    writer_.append(writer_.home_of(node.inputs[0]), addition.kept, node.inputs[1]);
  }

  /// Where `map` only makes what the node after it appends, has its kernel store straight into the state.
  bool add_map_into_state(Node map, const Node& node) {
    const Value part = node.inputs[1];
    const Value state = node.outputs[0];
    const BufferId home = writer_.home_of(state);
    if (map.outputs[0] != part || readers_[part.id] != 1 || writer_.count_of(part) == 0 ||
        placement_.on_host.contains(part) || program_.buffers[home].is_host ||
        graph_[part].dtype != graph_[state].dtype) {
      return false;
    }
    // Of the state, an element may read only what it replaces, as the longer sequences of a padded batch do.
    const Append& addition = *node.as<Append>();
    const Dim own = addition.kept + flatten(axes_of(graph_[part].shape), graph_[part].shape);
    bool is_safe = true;
    Expr& body = map.as<Map>()->body;
    body = rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
      if (expr.op() != Op::Load || !writer_.has_home(expr->source) || writer_.home_of(expr->source) != home)
        return std::nullopt;
      is_safe = is_safe && same(graph_.offset_of(expr), own);
      return graph_.load_flat(state, own);
    });
    const std::optional<Launch> launch =
        is_safe ? target_.launch_into(graph_, map, {state, addition.kept}) : std::nullopt;
    if (!launch) return false;
    commit_to(node, addition);
    writer_.grow(home, addition.kept + writer_.count_of(part));
    writer_.add_launch_in_place(*launch, map);
    return true;
  }

  void add_check(const Node& node, const Check& check) {
    const std::string message = message_of(node, check.message);
    const auto early = [&](const Dim& dim) { return is_known_early(program_, dim); };
    const bool before_run = !writer_.is_in_block() && early(check.condition) && std::ranges::all_of(check.shown, early);
    if (before_run && !checked_.insert(check.condition).second) return;
    CheckStep step{.condition = check.condition, .message = message, .shown = check.shown};
    if (before_run) {
      program_.prepare.emplace_back(std::move(step));
    } else {
      writer_.emit(std::move(step));
    }
  }

  /// Adds to `step` the assignment of each of `defined` that is an extent of `to`, from the same extent of `from`.
  void bind_extents(AssignStep& step, const std::vector<Dim>& defined, const std::vector<Value>& to,
                    const std::vector<Value>& from) const {
    for (std::size_t i = 0; i < to.size(); ++i) {
      const Shape& shape = graph_[to[i]].shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (std::ranges::find(defined, shape[axis]) == defined.end()) continue;
        step.symbols.push_back(shape[axis]);
        step.values.push_back(graph_[from[i]].shape[axis]);
      }
    }
  }

  BufferId new_home_for(Value value) {
    return writer_.set_home(value, writer_.new_buffer_for(value, writer_.needs_host(value)));
  }

  std::vector<Step> block(const Region& region, const std::function<void()>& finish) {
    return writer_.block([&] {
      add_nodes(region.nodes);
      finish();
    });
  }

  void add_if(const Node& node, const If& choice) {
    std::vector<BufferId> outputs;
    for (const Value output : node.outputs) {
      const std::optional<BufferId> state = state_behind(choice.then_region, outputs.size());
      outputs.push_back(state ? writer_.set_home(output, *state) : new_home_for(output));
    }
    const auto side = [&](const Region& region) {
      // A result that the branch computes goes straight to the output's buffer.
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!writer_.has_home(region.results[i])) writer_.reserve(region.results[i], outputs[i]);
      }
      return block(region, [&] {
        for (std::size_t i = 0; i < outputs.size(); ++i) writer_.copy_into(outputs[i], region.results[i]);
        AssignStep extents;
        bind_extents(extents, choice.defined, node.outputs, region.results);
        if (!extents.symbols.empty()) writer_.emit(std::move(extents));
      });
    };
    writer_.emit(IfStep{
        .condition = choice.condition, .if_non_zero = side(choice.then_region), .if_zero = side(choice.else_region)});
  }

  void finish_pass(const Node& node, const Loop& loop, const Dim& proceed) {
    const auto& [parameters, nodes, results] = loop.body;
    for (std::size_t i = parameters.size(); i < results.size(); ++i) {
      writer_.append(writer_.home_of(node.outputs[i]), loop.counter * writer_.count_of(results[i]), results[i]);
    }
    // A parameter that moves to another's place must be saved before either is overwritten.
    std::vector<Value> next(results.begin(), results.begin() + std::ssize(parameters));
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (next[i] == parameters[i] || std::ranges::find(parameters, next[i]) == parameters.end()) continue;
      const Value saved = graph_.new_value(graph_[next[i]].dtype, graph_[next[i]].shape);
      writer_.copy_into(new_home_for(saved), std::exchange(next[i], saved));
    }
    for (std::size_t i = 0; i < next.size(); ++i) writer_.copy_into(writer_.home_of(parameters[i]), next[i]);
    AssignStep advance{.symbols = {loop.counter, proceed}, .values = {loop.counter + 1, 1 - is_equal(loop.proceed, 0)}};
    bind_extents(advance, loop.defined, parameters, results);
    writer_.emit(std::move(advance));
  }

  void add_loop(const Node& node, const Loop& loop) {
    const std::vector<Value>& parameters = loop.body.parameters;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const BufferId buffer = new_home_for(node.outputs[i]);
      if (i < parameters.size()) {
        writer_.copy_into(writer_.set_home(parameters[i], buffer), node.inputs[i]);
      } else {
        writer_.allocate(buffer, 0);
      }
    }
    const Dim proceed = graph_.new_symbol("proceed", {.low = 0, .high = 1});
    AssignStep start{.symbols = {loop.counter, proceed}, .values = {0, 1}};
    bind_extents(start, loop.defined, parameters, node.inputs);
    writer_.emit(std::move(start));
    // The counter's declared range may be what holds inside the body, where it is always below the limit.
    const Dim counter = Dim::symbol(loop.counter.as_atom()->id, loop.counter.as_atom()->name, {});
    WhileStep step{.condition = is_less(counter, loop.limit) * proceed};
    ++open_loops_;
    step.body = block(loop.body, [&] { finish_pass(node, loop, proceed); });
    --open_loops_;
    writer_.emit(std::move(step));
  }

  void add_nodes(const std::vector<Node>& nodes) {
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      const bool feeds_append =
          nodes[at].as<Map>() != nullptr && at + 1 < nodes.size() && nodes[at + 1].as<Append>() != nullptr;
      if (feeds_append && add_map_into_state(nodes[at], nodes[at + 1])) {
        ++at;
      } else {
        add_node(nodes[at]);
      }
    }
  }

  void add_node(const Node& node) {
    const auto placed = node.outputs.empty() ? placement_.on_host.end() : placement_.on_host.find(node.outputs[0]);
    const auto host_reason = placed == placement_.on_host.end() ? std::nullopt : std::optional(placed->second);
    if (node.as<Routine>() != nullptr || (node.as<Custom>() != nullptr && (host_reason || !program_.is_gpu))) {
      writer_.add_routine(node, host_reason);
    } else if (const auto* read = node.as<Read>()) {
      writer_.emit(ReadStep{.buffer = writer_.in_slot(node.inputs[0]), .symbols = read->symbols});
    } else if (const auto* check = node.as<Check>()) {
      add_check(node, *check);
    } else if (const auto* guard = node.as<Guard>()) {
      add_guard(node, *guard);
    } else if (const auto* choice = node.as<If>()) {
      add_if(node, *choice);
    } else if (const auto* loop = node.as<Loop>()) {
      add_loop(node, *loop);
    } else if (const auto* addition = node.as<Append>()) {
      add_append(node, *addition);
    } else {
      writer_.add_kernels(node, host_reason);
      if (host_reason) send_early(node.outputs[0]);
    }
  }

  Graph graph_;
  const Target& target_;
  Placement placement_;
  Program program_;
  StepWriter writer_;
  std::vector<int> readers_;
  /// In every run.
  std::set<Value> read_by_shaders_;
  std::set<Dim> checked_;
  int open_loops_ = 0;
};

}  // namespace

Program schedule(Graph graph, const Target& target, const Target& host) {
  return Scheduler(std::move(graph), target, host).run();
}

}  // namespace webkiln
