#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include "transpiler/support/paths.h"

// How the compiler gets at files, which may be on a disk or in a page's memory. Paths have forward slashes.

namespace webkiln {

/// Weights hold on to their file, and read it only when the bundle is written.
class File {
 public:
  File(std::string path, std::int64_t size) : path_(std::move(path)), size_(size) {}
  virtual ~File() = default;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Copies the bytes from `offset` on, all of which the file has.
  virtual void read(std::int64_t offset, std::span<std::byte> into) const = 0;

  [[nodiscard]] std::string part(std::int64_t offset, std::int64_t count) const;
  [[nodiscard]] std::string contents() const { return part(0, size_); }

 private:
  std::string path_;
  std::int64_t size_;
};

using FileRef = std::shared_ptr<const File>;

class Reader {
 public:
  virtual ~Reader() = default;

  /// A file that is missing or cannot be read is a usage Error.
  [[nodiscard]] virtual FileRef open(const std::string& path) const = 0;
  /// The absolute path of a file or a folder, with every link followed, if it exists.
  [[nodiscard]] virtual std::optional<std::string> real_path(const std::string& path) const = 0;
  [[nodiscard]] virtual bool is_file(const std::string& path) const = 0;
};

}  // namespace webkiln
