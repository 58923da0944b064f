#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/program.h"
#include "codegen/target.h"

namespace webkiln {

/// Appends steps to a Program, and knows the buffer that is each value's home. On a GPU it adds the transfers to and
/// from the host. It knows nothing of control flow.
class StepWriter {
 public:
  StepWriter(Graph& graph, Program& program, const Target& target, const Target& host)
      : graph_(graph), program_(program), target_(target), host_(host), steps_(&program.steps) {}

  [[nodiscard]] Dim count_of(Value value) const;
  [[nodiscard]] bool needs_host(Value value) const;
  [[nodiscard]] bool is_in_block() const { return steps_ != &program_.steps; }

  [[nodiscard]] bool has_home(Value value) const { return homes_.contains(value); }
  [[nodiscard]] BufferId home_of(Value value) const { return homes_.at(value); }
  BufferId set_home(Value value, BufferId buffer) { return homes_[value] = buffer; }
  /// Has the kernel that computes `value` write straight to `buffer`, if that is on its side.
  void reserve(Value value, BufferId buffer) { reserved_.emplace(value, buffer); }
  BufferId new_buffer(Buffer buffer);
  BufferId new_buffer_for(Value value, bool on_host);

  void emit(Step step);
  /// Collects the steps that `write` emits. Transfers made there serve no later step.
  std::vector<Step> block(const std::function<void()>& write);
  void allocate(BufferId buffer, const Dim& count);
  void grow(BufferId buffer, const Dim& count);
  /// Writes `value` after the first `kept` elements of `to`.
  void append(BufferId to, const Dim& kept, Value value);
  BufferId define(Value value, bool on_host);
  void copy_into(BufferId to, Value value);
  /// The value in a slot. Steps that are not kernels cannot read a weight, whose layout is not a slot's.
  BufferId in_slot(Value value);
  /// Copies a value from the host now, rather than when a shader first reads it.
  void send_to_gpu(Value value) { operand(value, false); }
  void add_kernels(const Node& node, const std::optional<std::string>& host_reason);
  /// An output that has no home yet gets one.
  void add_launches(const std::vector<Launch>& launches, const Node& node,
                    const std::optional<std::string>& host_reason);
  /// Adds a launch whose outputs already have homes, with room enough.
  void add_launch_in_place(const Launch& launch, const Node& node);
  /// Adds a Routine, or a Custom node that runs on the CPU.
  void add_routine(const Node& node, const std::optional<std::string>& host_reason);

 private:
  /// The value where a kernel on the given side can read it.
  BufferId operand(Value value, bool on_host);
  /// All but its output.
  DispatchStep dispatch_of(const Launch& launch, const Node& node, Value computed,
                           const std::optional<std::string>& host_reason);
  int add_report(const Node& node, std::string kind, Value output, const std::optional<std::string>& host_reason);
  [[nodiscard]] bool runs_once(const Launch& launch, bool on_host) const;

  Graph& graph_;
  Program& program_;
  const Target& target_;
  const Target& host_;
  std::vector<Step>* steps_;
  std::map<Value, BufferId> homes_;
  /// Copies on the other side, made in the blocks now open.
  std::map<Value, BufferId> transferred_;
  std::map<Value, BufferId> reserved_;
  std::map<std::pair<Value, bool>, BufferId> weights_;
};

}  // namespace webkiln
