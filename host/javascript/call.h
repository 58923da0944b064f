#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <system_error>

// The one way out of the wasm module. npm/engine/system.ts lists the calls, and npm/engine/program.ts is the other end.

namespace webkiln::os {

struct Reply {
  /// The result: bytes, or JSON.
  std::string text;
  std::error_code error;

  /// Of a call that cannot fail.
  [[nodiscard]] nlohmann::json json() const;
};

/// Calls the method that `request` starts with, on the rest of it. JavaScript may also read or fill `bytes`.
Reply call(const nlohmann::json& request, std::string_view bytes = {});

}  // namespace webkiln::os
