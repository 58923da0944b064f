#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/artifacts.h"
#include "codegen/kernel.h"
#include "codegen/step.h"

// One backend's descriptor before it is written.

namespace webkiln {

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

/// True if every symbol of `dim` is set by an input's shape or remembered, so that it is known before a run starts.
bool is_known_early(const Program& program, const Dim& dim);

}  // namespace webkiln
