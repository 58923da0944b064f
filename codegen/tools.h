#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codegen/artifacts.h"

// What code generation needs of outside programs. Whoever calls the compiler supplies it.

namespace webkiln {

/// Clang's and LLD's flags for one way to build the kernels, such as for one instruction set.
struct Variant {
  std::vector<std::string> compile;
  std::vector<std::string> link;
};

struct KernelBuild {
  /// The model's own code. It may include the headers among `files`.
  std::string source;
  std::vector<GeneratedFile> files;
  /// The sources among `files` to link it with. They are the same for every model.
  std::vector<std::string> library;
  std::vector<Variant> variants;
};

struct Mistake {
  /// In the user's file, or 0.
  int line = 0;
  std::string message;
};

/// Each throws a tool Error if its program is missing or fails. Only native and users' kernels need any of them.
struct Tools {
  /// Gives the native backend's addon for each variant.
  std::function<std::vector<std::string>(const KernelBuild&)> build_kernels;
  /// Builds `source`, which wraps a user's `kernel`, into a wasm module with the C and C++ libraries.
  std::function<std::string(const KernelFile& kernel, const std::string& source)> build_operator;
  /// Gives the first mistake in each. Without it, users' JavaScript and shaders go unchecked.
  std::function<std::vector<std::optional<Mistake>>(const std::vector<const UserCode*>&)> find_mistakes;
};

}  // namespace webkiln
