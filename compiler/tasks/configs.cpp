#include "compiler/tasks/configs.h"

#include <algorithm>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

bool is_count(const json& value) { return value.is_number_unsigned() && value <= INT32_MAX; }

}  // namespace

constexpr SettingKind kSwitch{"true or false", [](const json& value) { return value.is_boolean(); }};
constexpr SettingKind kText{"a string", [](const json& value) { return value.is_string(); }};
constexpr SettingKind kCount{"a whole number from 0", is_count};
constexpr SettingKind kSize{"a whole number from 1", [](const json& value) { return is_count(value) && value > 0; }};
constexpr SettingKind kFromZero{"a number from 0", [](const json& value) { return value.is_number() && value >= 0; }};
constexpr SettingKind kPositive{"a number above 0", [](const json& value) { return value.is_number() && value > 0; }};
constexpr SettingKind kShare{"a number from 0 to 1",
                             [](const json& value) { return kFromZero.fits(value) && value <= 1; }};
// Iterating over a lone value gives that value.
constexpr SettingKind kTokens{"a token's id or a list of them", [](const json& value) {
                                return !value.is_object() && std::ranges::all_of(value, is_count);
                              }};
constexpr SettingKind kTexts{"a string or a list of them", [](const json& value) {
                               const auto is_text = [](const json& it) {
                                 return it.is_string() && !it.get<std::string>().empty();
                               };
                               return !value.is_object() && std::ranges::all_of(value, is_text);
                             }};
constexpr SettingKind kNumbers{"a number or a list of them", [](const json& value) {
                                 return !value.is_object() &&
                                        std::ranges::all_of(value, [](const json& it) { return it.is_number(); });
                               }};
constexpr SettingKind kObject{"an object", [](const json& value) { return value.is_object(); }};

Configs::Configs(const ModelFolder& folder, const std::vector<File>& files)
    : first_path_(path_in(folder.path(), files.at(0).name)) {
  for (const auto& [name, sections] : files) {
    const json file = folder.read_json(name);
    for (const char* section : sections) {
      const json::json_pointer pointer(section);
      if (file.contains(pointer)) sections_.push_back({path_in(folder.path(), name), file[pointer]});
    }
  }
}

json Configs::find(const std::vector<const char*>& names, const SettingKind& kind, json fallback) const {
  for (const char* name : names) {
    for (const auto& [path, members] : sections_) {
      if (!members.contains(name) || members[name].is_null()) continue;
      if (kind.fits(members[name])) return members[name];
      fail(Fault::Model, "{}: {} must be {}, not {}", path, name, kind.description, members[name].dump());
    }
  }
  return fallback;
}

json Configs::require(const char* name, const SettingKind& kind) const {
  json value = find({name}, kind);
  if (value.is_null()) fail(Fault::Model, "{} gives no {}", first_path_, name);
  return value;
}

json as_list(const json& value) { return value.is_array() || value.is_null() ? value : json::array({value}); }

json without_nulls(const json& object) {
  json kept = json::object();
  kept.merge_patch(object);
  return kept;
}

}  // namespace webkiln
