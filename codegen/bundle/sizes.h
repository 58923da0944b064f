#pragma once

#include <cstdint>
#include <vector>

#include <string>
#include "codegen/bundle/report.h"

namespace webkiln {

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
CodeSize code_size(const Reader& reader, const std::string& folder, const BackendReport& backend);

}  // namespace webkiln
