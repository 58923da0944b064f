#include "codegen/bundle/sizes.h"

#include <optional>

namespace webkiln {

CodeSize code_size(const Reader& reader, ZlibSize zlib_size, const std::string& folder, const BackendReport& backend) {
  // gzip frames the same stream in 18 bytes where zlib takes 6.
  constexpr std::int64_t kLongerFrame = 12;
  const auto measure = [&](const FileReport& file) {
    const std::string contents = reader.open(path_in(folder, file.name))->contents();
    return FileSize{.file = file, .bytes = std::ssize(contents), .gzip_bytes = zlib_size(contents) + kLongerFrame};
  };
  CodeSize size{.files = {measure({.role = "entry", .name = "index.js"})}};
  std::optional<FileSize> largest_module;
  for (const FileReport& file : backend.files) {
    const FileSize measured = measure(file);
    if (!file.name.ends_with(".wasm") && !file.name.ends_with(".node")) {
      size.files.push_back(measured);
    } else if (!largest_module || measured.gzip_bytes > largest_module->gzip_bytes) {
      largest_module = measured;
    }
  }
  if (largest_module) size.files.push_back(*largest_module);
  for (const FileSize& file : size.files) {
    size.bytes += file.bytes;
    size.gzip_bytes += file.gzip_bytes;
  }
  return size;
}

}  // namespace webkiln
