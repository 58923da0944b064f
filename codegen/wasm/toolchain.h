#pragma once

#include <string>
#include <vector>

namespace webkiln {

struct WasmModules {
  std::string simd;
  std::string relaxed;
};

/// Builds kernels, whose source may include the headers of templates/cpu, and links them with the `library` sources of
/// that folder. Objects are cached by content. A missing or failing Emscripten is a tool Error.
WasmModules build_wasm(const std::string& source, const std::vector<std::string>& library);

}  // namespace webkiln
