#include "codegen/step.h"

namespace webkiln {
namespace {

const HostCall* as_host_call(const Step& step) {
  if (const auto* routine = step.as<RoutineStep>()) return routine;
  return step.as<CustomStep>();
}

/// It has a case for each kind, so that a new kind cannot hide its buffers from the memory planner.
struct BuffersOf {
  using Buffers = std::vector<BufferId>;

  Buffers operator()(const DispatchStep& step) const {
    Buffers buffers = step.inputs;
    buffers.push_back(step.output);
    return buffers;
  }
  Buffers operator()(const HostCall& step) const {
    Buffers buffers;
    for (const HostCall::Operand& input : step.inputs) buffers.push_back(input.buffer);
    for (const HostCall::Operand& output : step.outputs) buffers.push_back(output.buffer);
    return buffers;
  }
  Buffers operator()(const AllocateStep& step) const { return {step.buffer}; }
  Buffers operator()(const CopyStep& step) const { return {step.from, step.to}; }
  Buffers operator()(const ReadStep& step) const { return {step.buffer}; }
  Buffers operator()(const GuardStep& step) const { return {step.word}; }
  Buffers operator()(const AssignStep&) const { return {}; }
  Buffers operator()(const CheckStep&) const { return {}; }
  Buffers operator()(const CommitStep&) const { return {}; }
  Buffers operator()(const IfStep&) const { return {}; }
  Buffers operator()(const WhileStep&) const { return {}; }
};

}  // namespace

std::vector<BufferId> buffers_of(const Step& step) { return std::visit(BuffersOf{}, step); }

std::optional<int> report_of(const Step& step) {
  if (const auto* dispatch = step.as<DispatchStep>()) return dispatch->report;
  const HostCall* call = as_host_call(step);
  return call != nullptr ? std::optional(call->report) : std::nullopt;
}

}  // namespace webkiln
