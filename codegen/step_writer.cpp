#include "codegen/step_writer.h"

#include <algorithm>

#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"

namespace webkiln {

Dim StepWriter::count_of(Value value) const { return element_count(graph_[value].shape); }

bool StepWriter::needs_host(Value value) const { return program_.is_gpu && graph_[value].dtype == DType::Float64; }

void StepWriter::emit(Step step) { steps_->push_back(std::move(step)); }

std::vector<Step> StepWriter::block(const std::function<void()>& write) {
  std::vector<Step> steps;
  std::vector<Step>* const outer = std::exchange(steps_, &steps);
  const std::map<Value, BufferId> transferred = transferred_;
  write();
  transferred_ = transferred;
  steps_ = outer;
  return steps;
}

BufferId StepWriter::new_buffer(Buffer buffer) {
  program_.buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(program_.buffers.size()) - 1;
}

BufferId StepWriter::new_buffer_for(Value value, bool on_host) {
  const ValueInfo& info = graph_[value];
  return new_buffer({.dtype = info.constant ? compute_type(info.dtype) : info.dtype, .is_host = on_host});
}

void StepWriter::allocate(BufferId buffer, const Dim& count) { emit(AllocateStep{.buffer = buffer, .count = count}); }

void StepWriter::grow(BufferId buffer, const Dim& count) {
  emit(AllocateStep{.buffer = buffer, .count = count, .keeps_contents = true});
}

void StepWriter::append(BufferId to, const Dim& kept, Value value) {
  const BufferId from = in_slot(value);
  grow(to, kept + count_of(value));
  emit(CopyStep{.from = from, .to = to, .at = kept, .count = count_of(value)});
}

BufferId StepWriter::define(Value value, bool on_host) {
  const auto reserved = reserved_.find(value);
  const bool suits = reserved != reserved_.end() && program_.buffers[reserved->second].is_host == on_host;
  const BufferId buffer = suits ? reserved->second : new_buffer_for(value, on_host);
  allocate(buffer, count_of(value));
  return homes_[value] = buffer;
}

void StepWriter::copy_into(BufferId to, Value value) {
  const BufferId from = in_slot(value);
  if (from == to) return;
  allocate(to, count_of(value));
  emit(CopyStep{.from = from, .to = to, .at = 0, .count = count_of(value)});
}

BufferId StepWriter::in_slot(Value value) {
  if (!graph_[value].constant) return homes_.at(value);
  const Shape& shape = graph_[value].shape;
  const Value copy = graph_.new_value(compute_type(graph_[value].dtype), shape);
  const Node copying{Map{graph_.load(value, axes_of(shape))}, {}, {copy}, {{graph_[value].name, "Constant"}}};
  add_kernels(copying, target_.refusal(graph_, copying));
  return homes_.at(copy);
}

void StepWriter::add_kernels(const Node& node, const std::optional<std::string>& host_reason) {
  const bool on_host = host_reason.has_value();
  if (std::ranges::all_of(node.outputs, [&](Value output) { return count_of(output) == 0; })) {
    for (const Value output : node.outputs) define(output, on_host);
    return;
  }
  add_launches((on_host ? host_ : target_).launches(graph_, node), node, host_reason);
}

void StepWriter::add_launches(const std::vector<Launch>& launches, const Node& node,
                              const std::optional<std::string>& host_reason) {
  const bool on_host = host_reason.has_value();
  // What runs at load is done the same way on every GPU.
  bool any_ran_once = false;
  for (const Launch& launch : launches) {
    const bool is_for_small = launch.gpu == GpuSize::Small;
    if (is_for_small && any_ran_once) continue;
    const bool is_new = !has_home(launch.output);
    const bool once = is_new && !is_for_small && launch.written.empty() && runs_once(launch, on_host);
    any_ran_once |= once;
    std::vector<Step>* const current = std::exchange(steps_, once ? &program_.init : steps_);
    DispatchStep step = dispatch_of(launch, node, launch.output, host_reason);
    step.output = is_new ? define(launch.output, on_host) : homes_.at(launch.output);
    step.gpu = any_ran_once ? GpuSize::Any : launch.gpu;
    if (once) program_.buffers[step.output].is_permanent = true;
    emit(std::move(step));
    steps_ = current;
  }
}

void StepWriter::add_launch_in_place(const Launch& launch, const Node& node) {
  DispatchStep step = dispatch_of(launch, node, node.outputs[0], std::nullopt);
  step.output = homes_.at(launch.output);
  emit(std::move(step));
}

DispatchStep StepWriter::dispatch_of(const Launch& launch, const Node& node, Value computed,
                                     const std::optional<std::string>& host_reason) {
  const bool on_host = host_reason.has_value();
  DispatchStep step{.is_host = on_host,
                    .written = launch.written,
                    .parameters = launch.parameters,
                    .work = launch.work,
                    .scratch = launch.scratch,
                    .cost = launch.cost};
  for (const Value input : launch.inputs) step.inputs.push_back(operand(input, on_host));
  step.kernel = (on_host ? program_.host_kernels : program_.kernels).add(launch, node.origins);
  if (const auto* custom = node.as<Custom>()) step.custom = custom->call;
  // The report describes a large GPU's steps.
  step.report = launch.gpu == GpuSize::Small ? static_cast<int>(program_.reports.size()) - 1
                                             : add_report(node, std::string(kind_name(node)), computed, host_reason);
  return step;
}

void StepWriter::add_routine(const Node& node, const std::optional<std::string>& host_reason) {
  HostCall call;
  for (Value input : node.inputs) {
    const Shape& shape = graph_[input].shape;
    if (graph_[input].dtype != compute_type(graph_[input].dtype)) {
      const Value stored = std::exchange(input, graph_.new_value(compute_type(graph_[input].dtype), shape));
      add_kernels({Map{graph_.load(stored, axes_of(shape))}, {}, {input}, node.origins}, host_reason);
    }
    call.inputs.push_back({operand(input, program_.is_gpu), shape});
  }
  for (const Value output : node.outputs)
    call.outputs.push_back({define(output, program_.is_gpu), graph_[output].shape});
  const auto* routine = node.as<Routine>();
  const std::string_view kind = routine != nullptr ? name_of(routine->kind) : kind_name(node);
  call.report = add_report(node, std::string(kind), node.outputs[0], host_reason);
  if (routine != nullptr) {
    emit(RoutineStep{std::move(call), *routine});
    return;
  }
  CustomStep step{std::move(call), node.as<Custom>()->call};
  for (const HostCall::Operand& input : step.inputs) step.types.push_back(program_.buffers[input.buffer].dtype);
  for (const HostCall::Operand& output : step.outputs) step.types.push_back(program_.buffers[output.buffer].dtype);
  emit(std::move(step));
}

BufferId StepWriter::operand(Value value, bool on_host) {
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

int StepWriter::add_report(const Node& node, std::string kind, Value output,
                           const std::optional<std::string>& host_reason) {
  program_.reports.push_back({.kind = std::move(kind),
                              .origins = node.origins,
                              .output = text("{}{}", name_of(graph_[output].dtype), to_string(graph_[output].shape)),
                              .fallback_reason = host_reason.value_or("")});
  return static_cast<int>(program_.reports.size()) - 1;
}

bool StepWriter::runs_once(const Launch& launch, bool on_host) const {
  const auto is_fixed = [&](Value input) {
    if (graph_[input].constant) return true;
    const Buffer& home = program_.buffers[homes_.at(input)];
    return home.is_permanent && !home.is_state && home.is_host == on_host;
  };
  return !reserved_.contains(launch.output) && count_of(launch.output).is_constant() && launch.work.is_constant() &&
         std::ranges::all_of(launch.parameters, &Dim::is_constant) && std::ranges::all_of(launch.inputs, is_fixed);
}

}  // namespace webkiln
