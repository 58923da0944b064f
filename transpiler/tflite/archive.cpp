#include "transpiler/tflite/archive.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "transpiler/import/file_kind.h"
#include "transpiler/import/refuse.h"

namespace webkiln::tflite {
namespace {

constexpr std::string_view kEntryMark = "PK\x03\x04";
constexpr std::string_view kListingMark = "PK\x01\x02";
constexpr std::string_view kEndMark = "PK\x05\x06";
constexpr std::int64_t kEntryHeaderSize = 30;
constexpr std::int64_t kListingSize = 46;
constexpr std::int64_t kEndSize = 22;
constexpr std::int64_t kLongestComment = 0xFFFF;
constexpr std::size_t kMostMembers = 256;
constexpr int kDeepestNesting = 4;

class FilePart final : public File {
 public:
  FilePart(FileRef whole, const std::string& name, std::int64_t start, std::int64_t size)
      : File(whole->path() + "/" + name, size), whole_(std::move(whole)), start_(start) {}

  void read(std::int64_t offset, std::span<std::byte> into) const override { whole_->read(start_ + offset, into); }

 private:
  FileRef whole_;
  std::int64_t start_;
};

template <typename Number>
std::int64_t number_at(std::string_view bytes, std::size_t at) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + at, sizeof(number));
  return number;
}

[[noreturn]] void reject(const File& archive) {
  refuse("{} is a truncated or corrupt archive\n  it has {} bytes; download it again", archive.path(), archive.size());
}

std::string checked_part(const File& archive, std::int64_t offset, std::int64_t count) {
  if (offset < 0 || offset + count > archive.size()) reject(archive);
  return archive.part(offset, count);
}

/// Where the first entry starts. MediaPipe puts up to a few zeros before it, to align the data.
std::size_t first_entry(std::string_view head) { return head.substr(0, 2 * kEntryMark.size()).find(kEntryMark); }

struct Entry {
  std::string name;
  bool is_compressed = false;
  std::int64_t header = 0;
  std::int64_t size = 0;
};

bool names_model(std::string_view name) { return name.ends_with(".tflite") || name.ends_with(".task"); }

/// Those that are named as models are. Nothing if the archive's end is missing.
std::optional<std::vector<Entry>> model_entries(const File& archive) {
  const std::int64_t tail_start = std::max<std::int64_t>(0, archive.size() - kEndSize - kLongestComment);
  const std::string tail = archive.part(tail_start, archive.size() - tail_start);
  const std::size_t end = tail.size() < kEndSize ? std::string::npos : tail.rfind(kEndMark, tail.size() - kEndSize);
  if (end == std::string::npos) return std::nullopt;
  const std::int64_t count = number_at<std::uint16_t>(tail, end + 10);
  std::int64_t at = tail_start + static_cast<std::int64_t>(end) - number_at<std::uint32_t>(tail, end + 12);
  if (at < 0 || (count > 0 && checked_part(archive, at, 4) != kListingMark)) return std::nullopt;
  // Offsets may leave out whatever stands before the first entry.
  const std::int64_t shift = at - number_at<std::uint32_t>(tail, end + 16);
  std::vector<Entry> entries;
  for (std::int64_t n = 0; n < count; ++n) {
    const std::string listing = checked_part(archive, at, kListingSize);
    if (!listing.starts_with(kListingMark)) reject(archive);
    const std::int64_t name_size = number_at<std::uint16_t>(listing, 28);
    Entry entry{.name = checked_part(archive, at + kListingSize, name_size),
                .is_compressed = number_at<std::uint16_t>(listing, 10) != 0,
                .header = shift + number_at<std::uint32_t>(listing, 42),
                .size = number_at<std::uint32_t>(listing, 20)};
    // macOS adds a file of attributes for each one that it zips.
    if (names_model(entry.name) && !entry.name.starts_with("__MACOSX/")) entries.push_back(std::move(entry));
    at += kListingSize + name_size + number_at<std::uint16_t>(listing, 30) + number_at<std::uint16_t>(listing, 32);
  }
  return entries;
}

FileRef open_entry(const FileRef& archive, const Entry& entry) {
  if (entry.is_compressed) {
    refuse("{} holds {} compressed, which a MediaPipe archive never does; unzip it first", archive->path(), entry.name);
  }
  const std::string header = checked_part(*archive, entry.header, kEntryHeaderSize);
  const std::int64_t start =
      entry.header + kEntryHeaderSize + number_at<std::uint16_t>(header, 26) + number_at<std::uint16_t>(header, 28);
  if (!header.starts_with(kEntryMark) || start + entry.size > archive->size()) reject(*archive);
  return std::make_shared<FilePart>(archive, entry.name, start, entry.size);
}

/// `seen` counts the members at every depth.
void collect_models(const FileRef& archive, int depth, std::size_t& seen, std::vector<FileRef>& models) {
  const auto entries = model_entries(*archive);
  if (!entries) reject(*archive);
  seen += entries->size();
  if (depth > kDeepestNesting || seen > kMostMembers) {
    refuse("{} is past the limit of {} models, in archives {} deep", archive->path(), kMostMembers, kDeepestNesting);
  }
  for (const Entry& entry : *entries) {
    const FileRef member = open_entry(archive, entry);
    if (entry.name.ends_with(".task")) {
      collect_models(member, depth + 1, seen, models);
    } else {
      models.push_back(member);
    }
  }
}

}  // namespace

bool is_flatbuffer(std::string_view head) { return head.size() >= 8 && head.substr(4, 4) == "TFL3"; }

bool is_archive_of_models(const FileRef& file) {
  const std::string head = read_head(*file);
  if (first_entry(head) == std::string::npos) return false;
  if (const auto entries = model_entries(*file)) return !entries->empty();
  return names_model(file->path()) || head.find(".tflite") != std::string::npos;
}

FileRef model_in_archive(const FileRef& archive, const std::string& name) {
  std::vector<FileRef> models;
  std::size_t seen = 0;
  collect_models(archive, 1, seen, models);
  if (models.empty()) refuse("{} holds no .tflite model", archive->path());

  std::vector<FileRef> matches;
  std::string list;
  for (const FileRef& model : models) {
    const std::string inside = model->path().substr(archive->path().size() + 1);
    if (inside == name) return model;
    if (name.empty() || inside.ends_with("/" + name)) matches.push_back(model);
    list += "\n  " + inside;
  }
  if (matches.size() == 1) return matches[0];
  if (name.empty())
    fail(Fault::Usage, "{} holds {} models; choose one with --member:{}", archive->path(), models.size(), list);
  fail(Fault::Usage, "--member: {} has {} model named \"{}\"; it holds:{}", archive->path(),
       matches.empty() ? "no" : "more than one", name, list);
}

}  // namespace webkiln::tflite
