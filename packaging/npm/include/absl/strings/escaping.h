#pragma once

#include <google/protobuf/stubs/strutil.h>

#include <string>
#include <string_view>

// The wasm build has no Abseil. Its protobuf has the functions that Abseil's grew from.

namespace absl {

inline std::string Base64Escape(std::string_view bytes) {
  std::string letters;
  google::protobuf::Base64Escape({bytes.data(), bytes.size()}, &letters);
  return letters;
}

inline bool Base64Unescape(std::string_view letters, std::string* bytes) {
  return google::protobuf::Base64Unescape({letters.data(), letters.size()}, bytes);
}

}  // namespace absl
