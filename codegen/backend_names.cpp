#include <array>

#include "codegen/artifacts.h"

namespace webkiln {

std::string_view name_of(Backend backend) {
  static constexpr std::array<std::string_view, 5> kNames = {"native", "webgpu", "webgl", "wasm", "js"};
  return kNames[static_cast<std::size_t>(backend)];
}

}  // namespace webkiln
