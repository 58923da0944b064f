#include "codegen/schedule.h"

#include <algorithm>
#include <span>
#include <utility>

#include "codegen/gpu/guard_overflow.h"
#include "codegen/placement.h"
#include "codegen/step_writer.h"
#include "codegen/storage.h"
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
        versions_(state_versions(graph_)),
        writer_(graph_, program_, target, host) {}

  Program run() {
    program_.is_gpu = target_.is_gpu();
    if (program_.is_gpu) guard_overflow(graph_, placement_);
    target_.adapt(graph_, placement_);
    storage_ = plan_storage(graph_, target_, placement_);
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
    for (const auto& [version, state] : versions_) writer_.set_home(version, writer_.home_of(state));
  }

  /// An upload ends the GPU's pass, so one that is sure to come is made as soon as its value is there.
  void send_early(Value value) {
    if (read_by_shaders_.contains(value)) writer_.send_to_gpu(value);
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
    const Value state = node.outputs[0];
    const Value added = node.inputs[1];
    // A copy would end the GPU's pass, and could not convert to float16.
    if (program_.is_gpu && !writer_.needs_host(state) && !lives_in(added, state) && writer_.count_of(added) != 0) {
      const Node map = copying_map(graph_, node);
      const Destination end = {state, addition.kept};
      if (const auto launch = target_.refusal(graph_, map) ? std::nullopt : target_.launch_into(graph_, map, end)) {
        make_room_for(node);
        writer_.add_launch_in_place(*launch, map);
        return;
      }
    }
    commit_to(node, addition);
    writer_.append(writer_.home_of(state), addition.kept, added);
  }

  [[nodiscard]] bool is_filled(const Node& node) const {
    return !node.outputs.empty() && storage_.filled.contains(node.outputs[0]);
  }

  /// If `nodes` start with a Map that only makes what the next node appends, that Map as it is when it stores straight
  /// into the state.
  [[nodiscard]] std::optional<Node> map_into_state(std::span<const Node> nodes) const {
    if (!starts_with_addition(graph_, nodes, readers_, placement_) || is_filled(nodes[0])) return std::nullopt;
    const Value part = nodes[1].inputs[1];
    const Value state = nodes[1].outputs[0];
    if (program_.buffers[writer_.home_of(state)].is_host) return std::nullopt;
    // Of the state, an element may read only what it replaces, as the longer sequences of a padded batch do.
    const Dim own = nodes[1].as<Append>()->kept + flatten(axes_of(graph_[part].shape), graph_[part].shape);
    bool is_safe = true;
    const Expr body = rewrite(nodes[0].as<Map>()->body, [&](const Expr& expr) -> std::optional<Expr> {
      if (expr.op() != Op::Load || !lives_in(expr->source, state)) return std::nullopt;
      is_safe = is_safe && same(graph_.offset_of(expr), own);
      return graph_.load_flat(state, own);
    });
    return is_safe ? std::optional(Node{Map{body}, {}, {part}, nodes[0].origins}) : std::nullopt;
  }

  [[nodiscard]] bool lives_in(Value value, Value state) const {
    return versions_.contains(value) && versions_.at(value) == versions_.at(state);
  }

  void make_room_for(const Node& node) {
    commit_to(node, *node.as<Append>());
    writer_.grow(writer_.home_of(node.outputs[0]), node.as<Append>()->kept + writer_.count_of(node.inputs[1]));
  }

  /// Does in one launch the one or two pairs of a Map and an Append that `nodes` start with, if it can. Returns how
  /// many nodes that was.
  std::size_t add_appends_in_place(std::span<const Node> nodes) {
    std::optional<Node> first = map_into_state(nodes);
    if (!first) return 0;
    const auto end_of = [](const Node& node) { return Destination{node.outputs[0], node.as<Append>()->kept}; };
    const auto is_like_first = [&](const Node& map) {
      const ValueInfo& own = graph_[map.outputs[0]];
      const ValueInfo& other = graph_[first->outputs[0]];
      return own.dtype == DType::Float32 && other.dtype == DType::Float32 && own.shape == other.shape;
    };
    if (const std::optional<Node> second = map_into_state(nodes.subspan(2));
        second && is_like_first(*second) && !lives_in(nodes[1].outputs[0], nodes[3].outputs[0]) &&
        !reads_state_of(*first, nodes[3].outputs[0], versions_) &&
        !reads_state_of(*second, nodes[1].outputs[0], versions_)) {
      if (const auto launch =
              target_.launch_into_both(graph_, {*first, *second}, {end_of(nodes[1]), end_of(nodes[3])})) {
        make_room_for(nodes[1]);
        make_room_for(nodes[3]);
        add_origins(*first, second->origins);
        writer_.add_launch_in_place(*launch, *first);
        return 4;
      }
    }
    const std::optional<Launch> launch = target_.launch_into(graph_, *first, end_of(nodes[1]));
    if (!launch) return 0;
    make_room_for(nodes[1]);
    if (launch->work != 0) writer_.add_launch_in_place(*launch, *first);
    return 2;
  }

  /// Does in one launch the Map that `nodes` start with, such as a residual sum, and the norm after it, if it can.
  /// Returns how many nodes that was.
  std::size_t add_row_pair(std::span<const Node> nodes) {
    if (nodes.size() < 2 || !is_row_pair(graph_, nodes[0], nodes[1]) || map_into_state(nodes.subspan(1))) return 0;
    const std::array outputs = {nodes[0].outputs[0], nodes[1].outputs[0]};
    const auto is_elsewhere = [&](Value output) {
      return placement_.on_host.contains(output) || target_.is_computed_by_reader(output);
    };
    if (std::ranges::any_of(outputs, is_elsewhere) || writer_.count_of(outputs[0]) == 0) return 0;
    const auto launch = target_.launch_into_both(graph_, {nodes[0], nodes[1]}, {{{outputs[0]}, {outputs[1]}}});
    if (!launch) return 0;
    for (const Value output : outputs) writer_.define(output, false);
    Node both = nodes[1];
    both.origins = nodes[0].origins;
    add_origins(both, nodes[1].origins);
    writer_.add_launch_in_place(*launch, both);
    return 2;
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
    for (const Value output : node.outputs)
      outputs.push_back(versions_.contains(output) ? writer_.home_of(output) : new_home_for(output));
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

  void add_nodes(std::span<const Node> nodes) {
    while (!nodes.empty()) {
      std::size_t done = is_filled(nodes.front()) ? 1 : add_appends_in_place(nodes);
      if (done == 0) done = add_row_pair(nodes);
      if (done == 0) add_node(nodes.front());
      nodes = nodes.subspan(std::max<std::size_t>(done, 1));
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
      add_kernels(node, host_reason);
    }
  }

  void add_kernels(const Node& node, const std::optional<std::string>& host_reason) {
    const auto planned = storage_.stores.find(node.outputs[0]);
    if (planned == storage_.stores.end()) {
      writer_.add_kernels(node, host_reason);
      if (host_reason) send_early(node.outputs[0]);
      return;
    }
    const Stores& stores = planned->second;
    if (stores.instead) open(stores.instead->first);
    for (const Outlet& outlet : stores.outlets) open(outlet.value);
    writer_.add_launches(target_.launches_with(graph_, node, stores), node, std::nullopt);
  }

  /// Makes room for a value that several templates may fill.
  void open(Value value) {
    if (versions_.contains(value)) {
      writer_.grow(writer_.home_of(value), writer_.count_of(value));
    } else if (!writer_.has_home(value)) {
      writer_.define(value, false);
    }
  }

  Graph graph_;
  const Target& target_;
  Placement placement_;
  StateVersions versions_;
  Storage storage_;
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
