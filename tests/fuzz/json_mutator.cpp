// Mutates a FilePair. Most changes of bytes break JSON's syntax, so most mutations here change one value instead.

#include <algorithm>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/fuzz/edge_values.h"
#include "tests/fuzz/harness.h"

namespace webkiln {
namespace {

using Json = nlohmann::json;

/// A member of an object, or an item of an array.
struct Place {
  Json* parent;
  Json::iterator value;
  /// The nearest member's name.
  std::string key;
};

void collect(Json& parent, const std::string& key, std::vector<Place>& places) {
  if (!parent.is_structured()) return;
  for (auto value = parent.begin(); value != parent.end(); ++value) {
    const std::string nearest = parent.is_object() ? value.key() : key + "[]";
    places.push_back({&parent, value, nearest});
    collect(*value, nearest, places);
  }
}

/// Something that an earlier input had under the same key, such as another operator or its attributes.
Json seen_before(const Place& place, EdgeValues& random) {
  constexpr std::size_t kRemembered = 512;
  static std::map<std::string, std::vector<Json>> seen;
  std::vector<Json>& values = seen[place.key];
  if (std::ranges::find(values, *place.value) == values.end()) {
    (values.size() < kRemembered ? values.emplace_back() : values[random.below(kRemembered)]) = *place.value;
  }
  return random.pick(values);
}

std::string with_changed_bytes(std::string bytes) {
  constexpr std::size_t kGrowth = 16;
  const std::size_t size = bytes.size();
  bytes.resize(size + kGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

/// Another value of the same type. Protobuf's JSON writes integers as strings.
Json varied(const Json& value, EdgeValues& random) {
  if (value.is_boolean()) return !value.get<bool>();
  if (value.is_number_float()) return random.real();
  if (!value.is_string()) return random.integer();
  const auto& letters = value.get_ref<const std::string&>();
  if (letters.find_first_not_of("-0123456789") == std::string::npos) return std::to_string(random.integer());
  return with_changed_bytes(letters);
}

void mutate(Json& document, EdgeValues& random) {
  std::vector<Place> places;
  collect(document, "", places);
  if (places.empty()) return;
  const Place place = random.pick(places);
  switch (random.below(8)) {
    case 0: place.parent->erase(place.value); return;
    case 1:
      if (place.parent->is_array()) return place.parent->push_back(Json(*place.value));
      [[fallthrough]];
    case 2: *place.value = Json(*random.pick(places).value); return;
    case 3:
    case 4: *place.value = seen_before(place, random); return;
    default: *place.value = place.value->is_structured() ? seen_before(place, random) : varied(*place.value, random);
  }
}

/// A shard keeps its length, or it would be refused unread.
void change_word(std::string& bytes, EdgeValues& random) {
  const auto word = static_cast<std::int32_t>(random.integer());
  std::memcpy(&bytes[random.below(bytes.size() / sizeof word) * sizeof word], &word, sizeof word);
}

}  // namespace
}  // namespace webkiln

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  using webkiln::Json;
  webkiln::EdgeValues random(seed);
  const webkiln::FilePair files({reinterpret_cast<const char*>(data), size});
  Json document = Json::parse(files.json, nullptr, false);
  if (document.is_discarded() || random.one_in(8)) return LLVMFuzzerMutate(data, size, capacity);
  std::string companion(files.companion);
  if (companion.size() >= sizeof(std::int32_t) && random.one_in(4)) {
    webkiln::change_word(companion, random);
  } else {
    webkiln::mutate(document, random);
  }
  const std::string changed = document.dump(-1, ' ', false, Json::error_handler_t::replace) + '\0' + companion;
  if (changed.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::ranges::copy(changed, data);
  return changed.size();
}
