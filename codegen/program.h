#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/artifacts.h"
#include "codegen/kernel.h"

// One backend's descriptor before it is written: runtime/src/descriptor.ts says what each step does.

namespace webkiln {

/// An index into `Program::buffers`.
using BufferId = int;

/// Where a tensor lives: a weight, or memory that the planner assigns to a slot.
struct Buffer {
  DType dtype = DType::Float32;
  /// In CPU memory, though the program is a GPU's.
  bool is_host = false;
  /// Keeps its contents from one run to the next.
  bool is_permanent = false;
  /// Permanent, but runs change it.
  bool is_state = false;
  std::optional<Tensor> weight;
  int slot = -1;
};

/// What a Routine or a Dispatch that comes from a Custom node adds.
struct CustomStep {
  std::shared_ptr<const CustomCall> call;
  /// Of a Routine's inputs, then its outputs.
  std::vector<DType> types;
  /// What the runtime calls a Routine: its file's role, or the name of the shader that runs it.
  std::string module;
};

struct Step {
  enum class Kind : std::uint8_t {
    Dispatch,
    Routine,
    Allocate,
    Grow,
    Copy,
    Read,
    Assign,
    Check,
    Guard,
    Commit,
    If,
    While
  };
  Kind kind = Kind::Dispatch;
  std::vector<BufferId> inputs;
  std::vector<BufferId> outputs;
  /// Dispatch: its work, scratch and cost. Allocate and Grow: the element count. Copy: where to, and how many.
  /// Check, Commit, If and While: the condition.
  std::vector<Dim> arguments;
  /// A Dispatch's parameters, the values of an Assign, or what a Check or a Guard shows.
  std::vector<Dim> values;
  /// What a Read or an Assign sets.
  std::vector<Dim> symbols;
  /// The two sides of an If, or the body of a While.
  std::vector<std::vector<Step>> blocks;
  int kernel = -1;
  bool is_host = false;
  int report = -1;
  Routine routine;
  std::optional<CustomStep> custom;
  /// Of a Routine's inputs, then its outputs.
  std::vector<Shape> shapes;
  std::string message;
  /// A Guard whose word is not read until the run next waits for the GPU.
  bool is_deferred = false;
};

struct Slot {
  bool is_host = false;
  /// Its offset and size in the arena, if it has a fixed place.
  std::optional<std::pair<std::int64_t, std::int64_t>> range;
};

struct BoundPort {
  Port port;
  Shape shape;
  BufferId buffer = -1;
};

struct Program {
  bool is_gpu = false;
  std::vector<Buffer> buffers;
  std::vector<BoundPort> inputs;
  std::vector<BoundPort> outputs;
  /// As in the Graph.
  std::vector<std::pair<Dim, Dim>> remembered;
  std::optional<Dim> seed;
  std::vector<Step> init;
  std::vector<Step> prepare;
  std::vector<Step> steps;
  KernelTable kernels;
  KernelTable host_kernels;
  std::vector<StepReport> reports;
  std::vector<Slot> slots;
  std::int64_t arena_bytes = 0;
};

/// The room that `count` elements of a buffer take in its slot.
inline Dim bytes_of(const Program& program, BufferId buffer, const Dim& count) {
  const Buffer& info = program.buffers[buffer];
  const bool is_words = program.is_gpu && !info.is_host && info.dtype != DType::Float16;
  return count * (is_words ? 4 : bit_width(info.dtype) / 8);
}

template <typename Steps, typename Visit>
void for_each_step(Steps& steps, const Visit& visit) {
  for (auto& step : steps) {
    visit(step);
    for (auto& block : step.blocks) for_each_step(block, visit);
  }
}

/// True if every symbol of `dim` is set by an input's shape or remembered, so that it is known before a run starts.
bool is_known_early(const Program& program, const Dim& dim);

}  // namespace webkiln
