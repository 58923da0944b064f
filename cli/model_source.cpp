#include "cli/model_source.h"

#include <nlohmann/json.hpp>

#include "cli/node.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// Fetches the file, or without one the repository's settings.
Json download(const std::string& source, const std::string& file = "") {
  std::vector<std::string> words{"download", source, "--progress-fd", std::to_string(kTerminalDescriptor)};
  if (!file.empty()) words.push_back("--file=" + file);
  return ask_node(words);
}

class HubReader final : public Reader {
 public:
  HubReader(const ModelOptions& model, const Json& files) : source_(text("hf:{}@{}", model.repository, model.commit)) {
    for (const std::string name : files) files_[path_in(model.path, name)] = name;
  }

  [[nodiscard]] FileRef open(const std::string& path) const override { return disk_.open(downloaded(path)); }
  [[nodiscard]] std::optional<std::string> real_path(const std::string& path) const override {
    return disk_.real_path(downloaded(path));
  }
  [[nodiscard]] bool is_file(const std::string& path) const override {
    return files_.contains(path) || disk_.is_file(path);
  }

 private:
  [[nodiscard]] std::string downloaded(const std::string& path) const {
    if (files_.contains(path) && !disk_.is_file(path)) download(source_, files_.at(path));
    return path;
  }

  std::string source_;
  /// The name of each of the repository's files, by its path in the cache.
  std::map<std::string, std::string> files_;
  DiskReader disk_;
};

}  // namespace

std::unique_ptr<Reader> open_source(ModelOptions& model) {
  if (!model.path.starts_with("hf:")) return std::make_unique<DiskReader>();
  const Json reply = download(model.path);
  model.path = canonical_path(reply.at("folder"));
  model.repository = reply.at("repository");
  model.commit = reply.at("commit");
  return std::make_unique<HubReader>(model, reply.at("files"));
}

}  // namespace webkiln
