// Operators that look categories up.

#include <numeric>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/refuse.h"
#include "transpiler/import/strings.h"
#include "transpiler/onnx/operators/classical/classical.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using Strings = std::vector<std::string>;
/// Keys or values, however the attributes spell them.
using Column = std::variant<Strings, Tensor>;

std::int64_t size_of(const Column& column) {
  return std::visit([](const auto& entries) { return static_cast<std::int64_t>(entries.size()); }, column);
}

Tensor integer_column(const Integers& values) {
  return Tensor::of_integers(DType::Int64, {std::ssize(values)}, values);
}

/// The first of these attributes that the call has. A lone number or string is a column of one.
std::optional<Column> find_column(const Call& call, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const Attribute* attribute = call.find(name);
    if (const auto* strings = std::get_if<Strings>(attribute)) return *strings;
    if (const auto* string = std::get_if<std::string>(attribute)) return Strings{*string};
    if (const auto* integers = std::get_if<Integers>(attribute)) return integer_column(*integers);
    if (const auto* integer = std::get_if<std::int64_t>(attribute)) return integer_column({*integer});
    if (const auto* real = std::get_if<double>(attribute)) return Tensor::of_floats(DType::Float32, {1}, {*real});
    if (const auto* tensor = std::get_if<Tensor>(attribute)) return tensor->reshaped({tensor->size()});
    if (const auto* reals = std::get_if<std::vector<double>>(attribute)) {
      return Tensor::of_floats(DType::Float32, {std::ssize(*reals)}, *reals);
    }
  }
  return std::nullopt;
}

Column column(const Call& call, const std::vector<std::string>& names) {
  const std::optional<Column> found = find_column(call, names);
  if (!found || size_of(*found) == 0) refuse("it needs entries in one of {}", join(names, ", "));
  return *found;
}

/// Int32, for each element of `x`: the last place at which `keys` has it, or -1. NaN finds NaN.
Value places_in(Builder& b, Value x, const Column& keys) {
  const auto* strings = std::get_if<Strings>(&keys);
  if (holds_strings(b, x) != (strings != nullptr))
    refuse("its keys and its input must both be strings, or both numbers");
  if (strings != nullptr) return find_strings(b, x, *strings);
  const Value table = b.constant(std::get<Tensor>(keys));
  return elementwise(b, convert(b, x, b.type(table)), [&](const Expr& element) {
    const Expr last = b.reduce(Op::Max, b.shape(table), [&](const Index& place) {
      const Expr key = b.load(table, place);
      const Expr matches =
          is_float(key.type()) ? equal(key, element) | (is_nan(key) & is_nan(element)) : equal(key, element);
      return select(matches, place[0], -1);
    });
    return max(last, -1);
  });
}

/// The value at the place of each element of input 0 among the keys, or else the call's default.
Results looked_up(Builder& b, const Call& call, const Column& keys, const Column& values) {
  const std::int64_t count = size_of(keys);
  if (size_of(values) != count) refuse("it has {} keys, but {} values", count, size_of(values));
  const Value places = elementwise(b, places_in(b, call.input(0), keys), [&](const Expr& place) { return place + 1; });
  call.ignore({"default_string", "default_int64", "default_float"});

  if (const auto* strings = std::get_if<Strings>(&values)) {
    const Column fallback = find_column(call, {"default_tensor", "default_string"}).value_or(Strings{"_Unused"});
    if (fallback.index() != values.index() || size_of(fallback) != 1) refuse("its default must be one string");
    Strings entries = std::get<Strings>(fallback);
    entries.insert(entries.end(), strings->begin(), strings->end());
    const Value table = string_constant(b, entries, {count + 1});
    const Value result = take(b, table, places, 0);
    copy_strings(b, table, result);
    return result;
  }
  const DType type = std::get<Tensor>(values).dtype();
  const Tensor usual = is_float(type) ? Tensor::of_floats(type, {1}, {-0.0}) : integer_column({-1});
  const Column fallback =
      find_column(call, {"default_tensor", is_float(type) ? "default_float" : "default_int64"}).value_or(usual);
  if (fallback.index() != values.index() || size_of(fallback) != 1) refuse("its default must be one number");
  const auto constant = [&](const Column& entries) {
    return convert(b, b.constant(std::get<Tensor>(entries)), compute_type(type));
  };
  return Operand(take(b, concat(b, {constant(fallback), constant(values)}, 0), places, 0), type);
}

/// The direction is that which suits the input.
Results mapped_either_way(Builder& b, const Call& call, const Column& strings, const Column& numbers) {
  return holds_strings(b, call.operand(0)) ? looked_up(b, call, strings, numbers)
                                           : looked_up(b, call, numbers, strings);
}

Results lower_category_mapper(Builder& b, const Call& call) {
  return mapped_either_way(b, call, column(call, {"cats_strings"}), column(call, {"cats_int64s"}));
}

Results lower_label_encoder(Builder& b, const Call& call) {
  if (call.version < 2) {
    const Column classes = column(call, {"classes_strings"});
    Integers places(size_of(classes));
    std::iota(places.begin(), places.end(), 0);
    return mapped_either_way(b, call, classes, integer_column(places));
  }
  const auto side = [&](const std::string& prefix) {
    return column(call, {prefix + "strings", prefix + "int64s", prefix + "floats", prefix + "tensor"});
  };
  const Column keys = side("keys_");
  return looked_up(b, call, keys, side("values_"));
}

Results lower_one_hot_encoder(Builder& b, const Call& call) {
  const Column categories = column(call, {"cats_strings", "cats_int64s"});
  const Value places = places_in(b, call.input(0), categories);
  if (!call.flag("zeros", true)) {
    require_each(
        b, places, [](const Expr& place) { return less_equal(0, place); },
        "a value is none of the categories that the encoder was fitted on: looking it up gave {}");
  }
  const int rank = b.rank(places);
  return b.map(inserted(b.shape(places), rank, size_of(categories)), [&](const Index& at) {
    return cast(DType::Float32, equal(b.load(places, part(at, 0, rank)), at.back()));
  });
}

/// The maps stay a matrix, and the port gets their keys.
Results lower_zip_map(Builder& b, const Call& call) {
  const Value scores = feature_rows(b, call);
  unify(b, size_of(column(call, {"classlabels_strings", "classlabels_int64s"})), b.shape(scores)[1],
        "the labels and the columns");
  return scores;
}

}  // namespace

Operators encoder_operators() {
  return {
      {"CategoryMapper", lower_category_mapper, kClassicalDomain, true},
      {"LabelEncoder", lower_label_encoder, kClassicalDomain, true},
      {"OneHotEncoder", lower_one_hot_encoder, kClassicalDomain, true},
      {"ZipMap", lower_zip_map, kClassicalDomain},
  };
}

}  // namespace webkiln
