#pragma once

#include <string>
#include <vector>

#include "codegen/artifacts.h"

namespace webkiln {

/// What a bundle needs to offer a method above `run`. `TaskEntry` in runtime/src/manifest.ts is its other side.
struct Task {
  /// As --task has it. runtime/src/NAME is its piece, and api.ts there declares its method as `TaskMethods`.
  std::string name;
  /// Such as a tokenizer. The piece asks for them by role.
  std::vector<GeneratedFile> files;
  /// A JSON object, for the piece.
  std::string settings;
  /// A further piece of the runtime, if the task has one that works beside the webgpu device. It is also its role.
  std::string webgpu_piece;
};

}  // namespace webkiln
