#include "transpiler/support/memory_reader.h"

#include <algorithm>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

class MemoryFile final : public File {
 public:
  MemoryFile(std::string path, std::shared_ptr<const std::string> bytes)
      : File(std::move(path), std::ssize(*bytes)), bytes_(std::move(bytes)) {}

  void read(std::int64_t offset, std::span<std::byte> into) const override {
    expect(offset >= 0 && offset + std::ssize(into) <= size(), "a read runs past the end of a file");
    std::ranges::copy(std::as_bytes(std::span(*bytes_)).subspan(offset, into.size()), into.begin());
  }

 private:
  std::shared_ptr<const std::string> bytes_;
};

std::string absolute(const std::string& path) { return normal_path(path_in("/", path)); }

}  // namespace

MemoryReader::MemoryReader(const std::map<std::string, std::string>& files) {
  for (const auto& [path, contents] : files) add(path, contents);
}

void MemoryReader::add(const std::string& path, std::string contents) {
  files_[absolute(path)] = std::make_shared<const std::string>(std::move(contents));
}

FileRef MemoryReader::open(const std::string& path) const {
  if (!is_file(path)) fail(Fault::Usage, "cannot read {}: no such file", path);
  return std::make_shared<MemoryFile>(path, files_.at(absolute(path)));
}

std::optional<std::string> MemoryReader::real_path(const std::string& path) const {
  const std::string real = absolute(path);
  const bool exists = std::ranges::any_of(files_, [&](const auto& file) { return lies_in(file.first, real); });
  return exists ? std::optional(real) : std::nullopt;
}

bool MemoryReader::is_file(const std::string& path) const { return files_.contains(absolute(path)); }

}  // namespace webkiln
