#include "codegen/schedule.h"

#include <algorithm>
#include <utility>

#include "codegen/placement.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using Kind = Step::Kind;

class Scheduler {
 public:
  Scheduler(Graph graph, const Target& target, const Target& host)
      : graph_(std::move(graph)), target_(target), host_(host), placement_(place(graph_, target)) {}

  Program run() {
    program_.is_gpu = target_.is_gpu();
    target_.adapt(graph_, placement_);
    steps_ = &program_.steps;
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      const Value input = graph_.body.parameters[i];
      const bool on_host = placement_.host_inputs.contains(input) || needs_host(input);
      program_.inputs.push_back({graph_.inputs[i], graph_[input].shape, define(input, on_host)});
    }
    add_state();
    for (const Node& node : graph_.body.nodes) add_node(node);
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Value output = graph_.body.results[i];
      program_.outputs.push_back({graph_.outputs[i], graph_[output].shape, in_slot(output)});
    }
    return std::move(program_);
  }

 private:
  [[nodiscard]] Dim count_of(Value value) const { return element_count(graph_[value].shape); }
  [[nodiscard]] bool needs_host(Value value) const { return program_.is_gpu && graph_[value].dtype == DType::Float64; }
  void emit(Step step) { steps_->push_back(std::move(step)); }

  BufferId new_buffer(Buffer buffer) {
    program_.buffers.push_back(std::move(buffer));
    return static_cast<BufferId>(program_.buffers.size()) - 1;
  }

  BufferId new_buffer_for(Value value, bool on_host) {
    const ValueInfo& info = graph_[value];
    return new_buffer({.dtype = info.constant ? compute_type(info.dtype) : info.dtype, .is_host = on_host});
  }

  void allocate(BufferId buffer, const Dim& count) {
    emit({.kind = Kind::Allocate, .outputs = {buffer}, .arguments = {count}});
  }

  void grow(BufferId buffer, const Dim& count) {
    emit({.kind = Kind::Grow, .outputs = {buffer}, .arguments = {count}});
  }

  /// Writes `value` after the first `kept` elements of `to`.
  void append(BufferId to, const Dim& kept, Value value) {
    const BufferId from = in_slot(value);
    grow(to, kept + count_of(value));
    emit({.kind = Kind::Copy, .inputs = {from}, .outputs = {to}, .arguments = {kept, count_of(value)}});
  }

  /// Gives each state its buffer, which is also the home of every later version of it.
  void add_state() {
    program_.remembered = graph_.remembered;
    for (const Value state : std::span(graph_.body.parameters).subspan(graph_.inputs.size())) {
      grow(homes_[state] = new_buffer(
               {.dtype = graph_[state].dtype, .is_host = needs_host(state), .is_permanent = true, .is_state = true}),
           count_of(state));
    }
    for_each_node(graph_.body, [&](const Node& node) {
      if (node.as<Append>() != nullptr) homes_[node.outputs[0]] = homes_.at(node.inputs[0]);
    });
  }

  /// The buffer of the state that a result of a branch is, if it is one.
  [[nodiscard]] std::optional<BufferId> state_behind(const Region& region, std::size_t position) const {
    const Value result = region.results[position];
    if (const auto home = homes_.find(result); home != homes_.end()) {
      return program_.buffers[home->second].is_state ? std::optional(home->second) : std::nullopt;
    }
    for (const Node& node : region.nodes) {
      const auto output = std::ranges::find(node.outputs, result);
      if (node.as<If>() != nullptr && output != node.outputs.end())
        return state_behind(node.as<If>()->then_region, output - node.outputs.begin());
    }
    return std::nullopt;
  }

  BufferId define(Value value, bool on_host) {
    const auto reserved = reserved_.find(value);
    const bool suits = reserved != reserved_.end() && program_.buffers[reserved->second].is_host == on_host;
    const BufferId buffer = suits ? reserved->second : new_buffer_for(value, on_host);
    allocate(buffer, count_of(value));
    return homes_[value] = buffer;
  }

  void copy_into(BufferId to, Value value) {
    const BufferId from = in_slot(value);
    if (from == to) return;
    allocate(to, count_of(value));
    emit({.kind = Kind::Copy, .inputs = {from}, .outputs = {to}, .arguments = {0, count_of(value)}});
  }

  /// The value where a kernel on the given side can read it.
  BufferId operand(Value value, bool on_host) {
    const ValueInfo& info = graph_[value];
    if (info.constant) {
      const auto [entry, is_new] = weights_.emplace(std::pair(value, on_host), 0);
      if (is_new) entry->second = new_buffer({.dtype = info.dtype, .is_host = on_host, .weight = info.constant});
      return entry->second;
    }
    if (program_.buffers[homes_.at(value)].is_host == on_host) return homes_.at(value);
    const auto [entry, is_new] = transferred_.emplace(value, 0);
    if (is_new) copy_into(entry->second = new_buffer_for(value, on_host), value);
    return entry->second;
  }

  /// The value in a slot. Steps that are not kernels cannot read a weight, whose layout is not a slot's.
  BufferId in_slot(Value value) {
    if (!graph_[value].constant) return homes_.at(value);
    const Shape& shape = graph_[value].shape;
    const Value copy = graph_.new_value(compute_type(graph_[value].dtype), shape);
    add_kernels({Map{graph_.load(value, axes_of(shape))}, {}, {copy}, {{graph_[value].name, "Constant"}}},
                needs_host(value) ? std::optional<std::string>("GPUs have no float64") : std::nullopt);
    return homes_.at(copy);
  }

  int add_report(const Node& node, std::string kind, Value output, const std::optional<std::string>& host_reason) {
    program_.reports.push_back({.kind = std::move(kind),
                                .origins = node.origins,
                                .output = text("{}{}", name_of(graph_[output].dtype), to_string(graph_[output].shape)),
                                .fallback_reason = host_reason.value_or("")});
    return static_cast<int>(program_.reports.size()) - 1;
  }

  [[nodiscard]] bool runs_once(const Launch& launch, bool on_host) const {
    const auto is_fixed = [&](Value input) {
      if (graph_[input].constant) return true;
      const Buffer& home = program_.buffers[homes_.at(input)];
      return home.is_permanent && !home.is_state && home.is_host == on_host;
    };
    return !reserved_.contains(launch.output) && count_of(launch.output).is_constant() && launch.work.is_constant() &&
           std::ranges::all_of(launch.parameters, &Dim::is_constant) && std::ranges::all_of(launch.inputs, is_fixed);
  }

  void add_kernels(const Node& node, const std::optional<std::string>& host_reason) {
    const bool on_host = host_reason.has_value();
    if (std::ranges::all_of(node.outputs, [&](Value output) { return count_of(output) == 0; })) {
      for (const Value output : node.outputs) define(output, on_host);
      return;
    }
    std::set<Value> written;
    for (const Launch& launch : (on_host ? host_ : target_).launches(graph_, node)) {
      const bool once = runs_once(launch, on_host);
      std::vector<Step>* const current = std::exchange(steps_, once ? &program_.init : steps_);
      Step step{.kind = Kind::Dispatch,
                .arguments = {launch.work, launch.scratch, launch.cost},
                .values = launch.parameters,
                .is_host = on_host};
      for (const Value input : launch.inputs) step.inputs.push_back(operand(input, on_host));
      step.outputs = {written.insert(launch.output).second ? define(launch.output, on_host) : homes_.at(launch.output)};
      program_.buffers[step.outputs[0]].is_permanent = once;
      step.kernel = (on_host ? program_.host_kernels : program_.kernels).add(launch, node.origins);
      if (const auto* custom = node.as<Custom>()) step.custom = {.call = custom->call};
      step.report = add_report(node, std::string(kind_name(node)), launch.output, host_reason);
      emit(std::move(step));
      steps_ = current;
    }
  }

  /// Adds a Routine, or a Custom node that runs on the CPU.
  void add_routine(const Node& node, const std::optional<std::string>& host_reason) {
    Step step{.kind = Kind::Routine};
    for (Value input : node.inputs) {
      const Shape& shape = graph_[input].shape;
      if (graph_[input].dtype != compute_type(graph_[input].dtype)) {
        const Value stored = std::exchange(input, graph_.new_value(compute_type(graph_[input].dtype), shape));
        add_kernels({Map{graph_.load(stored, axes_of(shape))}, {}, {input}, node.origins}, host_reason);
      }
      step.inputs.push_back(operand(input, program_.is_gpu));
      step.shapes.push_back(shape);
    }
    for (const Value output : node.outputs) {
      step.outputs.push_back(define(output, program_.is_gpu));
      step.shapes.push_back(graph_[output].shape);
    }
    if (const auto* custom = node.as<Custom>()) {
      CustomStep& details = step.custom.emplace(CustomStep{.call = custom->call});
      for (const BufferId input : step.inputs) details.types.push_back(program_.buffers[input].dtype);
      for (const BufferId output : step.outputs) details.types.push_back(program_.buffers[output].dtype);
    } else {
      step.routine = *node.as<Routine>();
    }
    const std::string_view kind = step.custom ? kind_name(node) : name_of(step.routine.kind);
    step.report = add_report(node, std::string(kind), node.outputs[0], host_reason);
    emit(std::move(step));
  }

  void add_check(const Node& node, const Check& check) {
    std::string message = check.message;
    if (!node.origins.empty() && !message.starts_with("node ")) {
      const Origin& origin = node.origins.front();
      message = text("node \"{}\" ({}): {}", replace_all(origin.name, "{}", "{ }"), origin.op_type, message);
    }
    const auto early = [&](const Dim& dim) { return is_known_early(program_, dim); };
    const bool before_run =
        steps_ == &program_.steps && early(check.condition) && std::ranges::all_of(check.shown, early);
    if (before_run && !checked_.insert(check.condition).second) return;
    (before_run ? program_.prepare : *steps_)
        .push_back({.kind = Kind::Check, .arguments = {check.condition}, .values = check.shown, .message = message});
  }

  /// Adds to `step` the assignment of each of `defined` that is an extent of `to`, from the same extent of `from`.
  void bind_extents(Step& step, const std::vector<Dim>& defined, const std::vector<Value>& to,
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

  std::vector<Step> block(const Region& region, const std::function<void()>& finish) {
    std::vector<Step> steps;
    std::vector<Step>* const outer = std::exchange(steps_, &steps);
    const std::map<Value, BufferId> transferred = transferred_;
    for (const Node& node : region.nodes) add_node(node);
    finish();
    transferred_ = transferred;
    steps_ = outer;
    return steps;
  }

  void add_if(const Node& node, const If& choice) {
    std::vector<BufferId> outputs;
    for (const Value output : node.outputs) {
      const std::optional<BufferId> state = state_behind(choice.then_region, outputs.size());
      outputs.push_back(homes_[output] = state ? *state : new_buffer_for(output, needs_host(output)));
    }
    Step step{.kind = Kind::If, .arguments = {choice.condition}};
    for (const Region* region : regions_of(node)) {
      // A result that the branch computes goes straight to the output's buffer.
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!homes_.contains(region->results[i])) reserved_.emplace(region->results[i], outputs[i]);
      }
      step.blocks.push_back(block(*region, [&] {
        for (std::size_t i = 0; i < outputs.size(); ++i) copy_into(outputs[i], region->results[i]);
        Step extents{.kind = Kind::Assign};
        bind_extents(extents, choice.defined, node.outputs, region->results);
        if (!extents.symbols.empty()) emit(std::move(extents));
      }));
    }
    emit(std::move(step));
  }

  void finish_pass(const Node& node, const Loop& loop, const Dim& proceed) {
    const auto& [parameters, nodes, results] = loop.body;
    for (std::size_t i = parameters.size(); i < results.size(); ++i) {
      append(homes_.at(node.outputs[i]), loop.counter * count_of(results[i]), results[i]);
    }
    // A parameter that moves to another's place must be saved before either is overwritten.
    std::vector<Value> next(results.begin(), results.begin() + std::ssize(parameters));
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (next[i] == parameters[i] || std::ranges::find(parameters, next[i]) == parameters.end()) continue;
      const Value saved = graph_.new_value(graph_[next[i]].dtype, graph_[next[i]].shape);
      copy_into(homes_[saved] = new_buffer_for(saved, needs_host(saved)), std::exchange(next[i], saved));
    }
    for (std::size_t i = 0; i < next.size(); ++i) copy_into(homes_.at(parameters[i]), next[i]);
    Step advance{.kind = Kind::Assign,
                 .values = {loop.counter + 1, 1 - is_equal(loop.proceed, 0)},
                 .symbols = {loop.counter, proceed}};
    bind_extents(advance, loop.defined, parameters, results);
    emit(std::move(advance));
  }

  void add_loop(const Node& node, const Loop& loop) {
    const std::vector<Value>& parameters = loop.body.parameters;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const BufferId buffer = homes_[node.outputs[i]] = new_buffer_for(node.outputs[i], needs_host(node.outputs[i]));
      if (i < parameters.size()) {
        copy_into(homes_[parameters[i]] = buffer, node.inputs[i]);
      } else {
        allocate(buffer, 0);
      }
    }
    const Dim proceed = graph_.new_symbol("proceed", {.low = 0, .high = 1});
    Step start{.kind = Kind::Assign, .values = {0, 1}, .symbols = {loop.counter, proceed}};
    bind_extents(start, loop.defined, parameters, node.inputs);
    emit(std::move(start));
    // The counter's declared range may be what holds inside the body, where it is always below the limit.
    const Dim counter = Dim::symbol(loop.counter.as_atom()->id, loop.counter.as_atom()->name, {});
    Step step{.kind = Kind::While, .arguments = {is_less(counter, loop.limit) * proceed}};
    step.blocks.push_back(block(loop.body, [&] { finish_pass(node, loop, proceed); }));
    emit(std::move(step));
  }

  void add_node(const Node& node) {
    const auto placed = node.outputs.empty() ? placement_.on_host.end() : placement_.on_host.find(node.outputs[0]);
    const auto host_reason = placed == placement_.on_host.end() ? std::nullopt : std::optional(placed->second);
    if (node.as<Routine>() != nullptr || (node.as<Custom>() != nullptr && (host_reason || !program_.is_gpu))) {
      add_routine(node, host_reason);
    } else if (const auto* read = node.as<Read>()) {
      emit({.kind = Kind::Read, .inputs = {in_slot(node.inputs[0])}, .symbols = read->symbols});
    } else if (const auto* check = node.as<Check>()) {
      add_check(node, *check);
    } else if (const auto* choice = node.as<If>()) {
      add_if(node, *choice);
    } else if (const auto* loop = node.as<Loop>()) {
      add_loop(node, *loop);
    } else if (const auto* addition = node.as<Append>()) {
      append(homes_.at(node.inputs[0]), addition->kept, node.inputs[1]);
    } else {
      add_kernels(node, host_reason);
    }
  }

  Graph graph_;
  const Target& target_;
  const Target& host_;
  Placement placement_;
  Program program_;
  std::vector<Step>* steps_ = nullptr;
  std::map<Value, BufferId> homes_;
  /// Copies on the other side, made in the blocks now open.
  std::map<Value, BufferId> transferred_;
  std::map<Value, BufferId> reserved_;
  std::map<std::pair<Value, bool>, BufferId> weights_;
  std::set<Dim> checked_;
};

}  // namespace

Program schedule(Graph graph, const Target& target, const Target& host) {
  return Scheduler(std::move(graph), target, host).run();
}

}  // namespace webkiln
