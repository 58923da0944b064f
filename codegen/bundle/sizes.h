#pragma once

#include <cstdint>
#include <vector>

#include <string>
#include "codegen/bundle/report.h"

namespace webkiln {

/// Gives the size of some bytes once zlib has compressed them.
using ZlibSize = std::int64_t (*)(std::string_view);

struct FileSize {
  FileReport file;
  std::int64_t bytes = 0;
  std::int64_t gzip_bytes = 0;
};

/// What a visitor on one backend fetches besides the weights.
struct CodeSize {
  std::vector<FileSize> files;
  std::int64_t bytes = 0;
  std::int64_t gzip_bytes = 0;
};

/// Measures the files as they lie in `folder`. A visitor fetches one of the wasm modules, so only the largest counts.
CodeSize code_size(const Reader& reader, ZlibSize zlib_size, const std::string& folder, const BackendReport& backend);

}  // namespace webkiln
