#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/tasks/model_folder.h"

namespace webkiln {

/// What a setting must be.
struct SettingKind {
  std::string_view description;
  bool (*fits)(const nlohmann::json& value);
};

extern const SettingKind kSwitch, kText, kTexts, kCount, kSize, kFromZero, kPositive, kShare, kNumbers, kTokens,
    kObject;

/// The settings in some of a folder's JSON files. An earlier file overrides a later one, and any may be missing.
class Configs {
 public:
  struct File {
    std::string name;
    /// The objects to look in, as JSON pointers.
    std::vector<const char*> sections = {""};
  };

  Configs(const ModelFolder& folder, const std::vector<File>& files);

  /// The first of these settings that is given, or else `fallback`. One of another kind is a model Error.
  [[nodiscard]] nlohmann::json find(const std::vector<const char*>& names, const SettingKind& kind,
                                    nlohmann::json fallback = nullptr) const;
  /// The same, or a model Error that names the first of the files.
  [[nodiscard]] nlohmann::json require(const char* name, const SettingKind& kind) const;

 private:
  struct Section {
    std::string path;
    nlohmann::json members;
  };
  std::string first_path_;
  std::vector<Section> sections_;
};

/// A lone value as a list of one. Null stays.
nlohmann::json as_list(const nlohmann::json& value);
nlohmann::json without_nulls(const nlohmann::json& object);

}  // namespace webkiln
