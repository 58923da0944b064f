#pragma once

// Values then remember where they stood. The library gives this variant of its types names of their own.
#define JSON_DIAGNOSTIC_POSITIONS 1

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include "transpiler/support/reader.h"

namespace webkiln {

/// A JSON file that a user wrote. Every complaint about it is a model Error that gives the file and line.
class LocatedJson {
 public:
  using Json = nlohmann::json;

  explicit LocatedJson(const File& file);

  [[nodiscard]] const Json& root() const { return root_; }
  /// As in "ops.json:12".
  [[nodiscard]] std::string place(const Json& value) const;
  [[noreturn]] void complain(const Json& value, std::string_view message) const;

  // `what` names the value for the complaint.
  void require_object(const Json& value, std::string_view what, std::initializer_list<std::string_view> keys) const;
  [[nodiscard]] const Json& member(const Json& object, const std::string& key) const;
  [[nodiscard]] const Json& list(const Json& value, std::string_view what) const;
  [[nodiscard]] std::string string(const Json& value, std::string_view what) const;

 private:
  [[nodiscard]] std::string place_of_byte(std::size_t offset) const;

  std::string path_;
  std::string text_;
  Json root_;
};

}  // namespace webkiln
