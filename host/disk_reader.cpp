#include "host/disk_reader.h"

#include <filesystem>
#include <fstream>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

/// It is opened anew for each read, since a model may have more files of weights than a process may keep open.
class DiskFile final : public File {
 public:
  explicit DiskFile(const std::string& path)
      : File(path, static_cast<std::int64_t>(fs::file_size(path))), written_(fs::last_write_time(path)) {}

  void read(std::int64_t offset, std::span<std::byte> into) const override {
    std::filebuf file;
    file.pubsetbuf(nullptr, 0);
    const bool is_read = file.open(path(), std::ios::in | std::ios::binary) != nullptr &&
                         file.pubseekpos(offset) == offset &&
                         file.sgetn(reinterpret_cast<char*>(into.data()), std::ssize(into)) == std::ssize(into);
    // Otherwise a bundle could get some weights from each of two exports.
    std::error_code ignored;
    if (!is_read || fs::last_write_time(path(), ignored) != written_) {
      fail(Fault::Usage, "{} changed while it was being read\n  compile again once it is written", path());
    }
  }

 private:
  fs::file_time_type written_;
};

}  // namespace

FileRef DiskReader::open(const std::string& path) const {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) fail(Fault::Usage, "cannot read {}: no such file", path);
  if (!is_file(path)) fail(Fault::Usage, "cannot read {}: it is not a file", path);
  if (!std::ifstream(path)) fail(Fault::Usage, "cannot read {}: check its permissions", path);
  return std::make_shared<DiskFile>(path);
}

std::optional<std::string> DiskReader::real_path(const std::string& path) const {
  std::error_code problem;
  const fs::path real = fs::canonical(path.empty() ? "." : path, problem);
  return problem ? std::nullopt : std::optional(real.generic_string());
}

bool DiskReader::is_file(const std::string& path) const {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

}  // namespace webkiln
