#include "transpiler/custom/located_json.h"

#include <algorithm>

#include "transpiler/import/text_file.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// The library's message, less its own numbering and position.
std::string_view reason_of(std::string_view message) {
  for (const std::string_view lead : {"] ", " - "}) {
    if (const std::size_t at = message.find(lead); at != std::string_view::npos)
      message.remove_prefix(at + lead.size());
  }
  return message;
}

}  // namespace

LocatedJson::LocatedJson(const File& file) : path_(file.path()), text_(read_source(file)) {
  try {
    root_ = Json::parse(text_, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    fail(Fault::Model, "{}: this is not valid JSON: {}", place_of_byte(error.byte - 1), reason_of(error.what()));
  } catch (const Json::out_of_range& error) {
    fail(Fault::Model, "{}: {}", path_, reason_of(error.what()));
  }
}

std::string LocatedJson::place_of_byte(std::size_t offset) const {
  return text("{}:{}", path_, 1 + std::ranges::count(std::string_view(text_).substr(0, offset), '\n'));
}

std::string LocatedJson::place(const Json& value) const { return place_of_byte(value.start_pos()); }

void LocatedJson::complain(const Json& value, std::string_view message) const {
  fail(Fault::Model, "{}: {}", place(value), message);
}

void LocatedJson::require_object(const Json& value, std::string_view what,
                                 std::initializer_list<std::string_view> keys) const {
  const std::string known = join({keys.begin(), keys.end()}, ", ");
  if (!value.is_object()) complain(value, text("{} must be an object, with keys among {}", what, known));
  for (const auto& [key, inner] : value.items()) {
    const bool is_remark = key == "description" || key.starts_with('$');
    if (is_remark || std::ranges::find(keys, key) != keys.end()) continue;
    complain(inner, text("{} has no key \"{}\"; its keys are {}", what, key, known));
  }
}

const LocatedJson::Json& LocatedJson::member(const Json& object, const std::string& key) const {
  if (!object.contains(key)) complain(object, text("\"{}\" is missing", key));
  return object[key];
}

const LocatedJson::Json& LocatedJson::list(const Json& value, std::string_view what) const {
  if (!value.is_array()) complain(value, text("{} must be a list in [ ], but is of type {}", what, value.type_name()));
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): every value is a part of the document
  return value;
}

std::string LocatedJson::string(const Json& value, std::string_view what) const {
  if (!value.is_string()) complain(value, text("{} must be a string, but is of type {}", what, value.type_name()));
  return value;
}

}  // namespace webkiln
