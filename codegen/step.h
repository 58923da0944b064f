#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "codegen/gpu_size.h"
#include "transpiler/ir/operations.h"

// The steps of a Program. runtime/src/descriptor.ts says how the runtime carries each one out.

namespace webkiln {

struct Step;

/// An index into `Program::buffers`.
using BufferId = int;

/// Runs a kernel.
struct DispatchStep {
  /// An index into the program's `kernels`, or into its `host_kernels`.
  int kernel = -1;
  bool is_host = false;
  std::vector<BufferId> inputs;
  BufferId output = -1;
  /// These six are as in the Launch.
  std::set<int> written;
  std::vector<Dim> parameters;
  Dim work;
  Dim scratch;
  Dim cost;
  GpuSize gpu = GpuSize::Any;
  /// Set when the kernel is a user's shader.
  std::shared_ptr<const CustomCall> custom;
  /// An index into `Program::reports`.
  int report = -1;
};

/// What every call of code that is not a kernel has. Such code runs on the CPU, and is told its operands' shapes.
struct HostCall {
  struct Operand {
    BufferId buffer = -1;
    Shape shape;
  };
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  /// An index into `Program::reports`.
  int report = -1;
};

/// Runs one of the runtime's own routines.
struct RoutineStep : HostCall {
  Routine routine;
};

/// Runs a custom operator through a module.
struct CustomStep : HostCall {
  std::shared_ptr<const CustomCall> call;
  /// Of the inputs, then the outputs.
  std::vector<DType> types;
  /// What the runtime calls it: its file's role, or the name of the shader that runs it.
  std::string module;
};

/// Makes room for `count` elements.
struct AllocateStep {
  BufferId buffer = -1;
  Dim count;
  bool keeps_contents = false;
};

/// Copies the first `count` elements of `from` to position `at` of `to`.
struct CopyStep {
  BufferId from = -1;
  BufferId to = -1;
  Dim at;
  Dim count;
};

/// Sets symbols to the elements of an Int32 buffer.
struct ReadStep {
  BufferId buffer = -1;
  std::vector<Dim> symbols;
};

/// Sets symbols to values, all at once.
struct AssignStep {
  std::vector<Dim> symbols;
  std::vector<Dim> values;
};

/// As the node of that name.
struct CheckStep {
  Dim condition;
  std::string message;
  std::vector<Dim> shown;
};

/// As the node of that name.
struct GuardStep {
  BufferId word = -1;
  std::string message;
  std::vector<Dim> shown;
  /// The word is not read until the run next waits for the GPU.
  bool is_deferred = false;
};

/// Unless `condition` is zero the next steps overwrite state, so the run must first pass its deferred guards.
struct CommitStep {
  Dim condition;
};

struct IfStep {
  Dim condition;
  std::vector<Step> if_non_zero;
  std::vector<Step> if_zero;
};

struct WhileStep {
  Dim condition;
  std::vector<Step> body;
};

struct Step : std::variant<DispatchStep, RoutineStep, CustomStep, AllocateStep, CopyStep, ReadStep, AssignStep,
                           CheckStep, GuardStep, CommitStep, IfStep, WhileStep> {
  using variant::variant;

  template <typename Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(this);
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(this);
  }
};

/// The buffers that a step reads or writes, apart from those of the steps inside it.
std::vector<BufferId> buffers_of(const Step& step);
/// The step's index into `Program::reports`, if it has one.
std::optional<int> report_of(const Step& step);

/// Visits the two sides of an IfStep, or the body of a WhileStep.
template <typename AnyStep, typename Visit>
void for_each_block(AnyStep& step, const Visit& visit) {
  if (auto* choice = step.template as<IfStep>()) {
    visit(choice->if_non_zero);
    visit(choice->if_zero);
  } else if (auto* loop = step.template as<WhileStep>()) {
    visit(loop->body);
  }
}

/// Visits every step of one kind, in order, however deep in blocks it lies.
template <typename Kind, typename Steps, typename Visit>
void for_each_step(Steps& steps, const Visit& visit) {
  for (auto& step : steps) {
    if (auto* found = step.template as<Kind>()) visit(*found);
    for_each_block(step, [&](auto& block) { for_each_step<Kind>(block, visit); });
  }
}

}  // namespace webkiln
