#pragma once

#include "transpiler/support/reader.h"

namespace webkiln {

/// The machine's own files. Reading one that has changed since it was opened is a usage Error.
class DiskReader final : public Reader {
 public:
  [[nodiscard]] FileRef open(const std::string& path) const override;
  [[nodiscard]] std::optional<std::string> real_path(const std::string& path) const override;
  [[nodiscard]] bool is_file(const std::string& path) const override;
};

}  // namespace webkiln
