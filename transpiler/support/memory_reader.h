#pragma once

#include <map>
#include <string>

#include "transpiler/support/reader.h"

namespace webkiln {

/// Files held in memory. A relative path starts at the root.
class MemoryReader final : public Reader {
 public:
  MemoryReader() = default;
  /// Takes each file's path and contents.
  explicit MemoryReader(const std::map<std::string, std::string>& files);

  void add(const std::string& path, std::string contents);

  [[nodiscard]] FileRef open(const std::string& path) const override;
  [[nodiscard]] std::optional<std::string> real_path(const std::string& path) const override;
  [[nodiscard]] bool is_file(const std::string& path) const override;

 private:
  std::map<std::string, std::shared_ptr<const std::string>> files_;
};

}  // namespace webkiln
