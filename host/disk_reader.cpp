#include "host/disk_reader.h"

#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// It is opened anew for each read, since a model may have more files of weights than a process may keep open.
class DiskFile final : public File {
 public:
  DiskFile(const std::string& path, const os::Status& status) : File(path, status.size), version_(status.version) {}

  void read(std::int64_t offset, std::span<std::byte> into) const override {
    const std::error_code error = os::read_part(path(), offset, into);
    // Otherwise a bundle could get some weights from each of two exports.
    if (error || os::status(path()).version != version_) {
      fail(Fault::Usage, "{} changed while it was being read\n  compile again once it is written", path());
    }
  }

 private:
  std::int64_t version_;
};

}  // namespace

FileRef DiskReader::open(const std::string& path) const {
  const os::Status status = os::status(path);
  if (status.kind == os::Status::Kind::Missing) fail(Fault::Usage, "cannot read {}: no such file", path);
  if (status.kind != os::Status::Kind::File) fail(Fault::Usage, "cannot read {}: it is not a file", path);
  if (os::read_part(path, 0, {})) fail(Fault::Usage, "cannot read {}: check its permissions", path);
  return std::make_shared<DiskFile>(path, status);
}

std::optional<std::string> DiskReader::real_path(const std::string& path) const {
  return os::real_path(path.empty() ? "." : path);
}

bool DiskReader::is_file(const std::string& path) const { return webkiln::is_file(path); }

}  // namespace webkiln
