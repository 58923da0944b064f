#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <optional>
#include "codegen/webgpu/tile.h"
#include "transpiler/ir/custom.h"
#include "transpiler/ir/graph.h"

// What code generation hands to the bundle writer.

namespace webkiln {

enum class Backend : std::uint8_t { Native, WebGpu, WebGl, Wasm, Js };

std::string_view name_of(Backend backend);

/// How activations are multiplied. Half is for WebGPU's shaders, and Int8 for the CPU's products of quantised weights.
enum class Precision : std::uint8_t { Single, Half, Int8 };

/// The kind of processor that the native backend is built for.
enum class Architecture : std::uint8_t { None, X64, Arm64 };

struct TargetOptions {
  Precision precision = Precision::Single;
  /// The model declares its state as float16, so a backend may store it so.
  bool has_half_state = false;
  Architecture native_architecture = Architecture::None;
  /// For scripts/tune-tiles: the tile of every product on WebGPU.
  std::optional<Tile> trial_tile;
};

struct GeneratedFile {
  /// What the runtime asks for: a key of `BackendFiles` in runtime/src/manifest.ts. Empty for readable source.
  std::string role;
  std::string name;
  std::string contents;
};

/// One step of a descriptor, for people. A step's `id` is its index in `BackendArtifacts::steps`.
struct StepReport {
  std::string kind;    ///< "Map", "Gemm", "scatter" and so on.
  std::string kernel;  ///< Empty for a routine.
  std::vector<Origin> origins;
  std::string output;  ///< Type and shape.
  /// Why a GPU backend runs this step on the CPU; empty if it does not.
  std::string fallback_reason;
  /// Bytes of activations alive during the step, with symbols at typical values.
  std::int64_t live_bytes = 0;
};

struct BackendArtifacts {
  Backend backend = Backend::Js;
  std::vector<GeneratedFile> files;
  /// For --emit-source and reports.
  std::vector<GeneratedFile> sources;
  std::vector<StepReport> steps;
  int transfers = 0;
  /// Planned activation memory, the most that is alive at once, and arithmetic a run, with symbols at typical values.
  std::int64_t activation_bytes = 0;
  std::int64_t peak_live_bytes = 0;
  double operations = 0;
};

struct PlacedWeight {
  std::int64_t offset = 0;
  Tensor data;
};

/// A user's kernel that only Node or a browser can find the mistakes in.
struct UserCode {
  Language language = Language::JavaScript;
  KernelFile file;
  /// The module or the shader that the file became.
  std::string whole;
};

struct Artifacts {
  std::vector<BackendArtifacts> backends;
  /// One copy for all backends, by rising offset. The gaps between them are zeros.
  std::vector<PlacedWeight> weights;
  std::int64_t weight_bytes = 0;
  std::vector<UserCode> user_code;
};

struct Tools;

/// Generates descriptors, kernels and weights from a graph that `optimize` has been through.
Artifacts generate(const Graph& graph, const std::vector<Backend>& backends, const TargetOptions& options,
                   const Tools& tools);

}  // namespace webkiln
