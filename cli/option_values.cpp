#include "cli/option_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include <cmath>
#include "cli/output.h"
#include "host/files.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

std::string_view trimmed(std::string_view word, std::string_view characters = " \t") {
  word.remove_prefix(std::min(word.find_first_not_of(characters), word.size()));
  return word.substr(0, word.find_last_not_of(characters) + 1);
}

template <typename Number>
std::optional<Number> parse_number(std::string_view word) {
  Number number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return number;
}

/// Not every standard library has `from_chars` for floats. `strtod` takes more: spaces, a plus sign and hexadecimal.
std::optional<double> parse_real(std::string_view word) {
  if (word.empty() || word.starts_with('+') || word.find_first_of(" \t\nxX") != std::string_view::npos)
    return std::nullopt;
  const std::string terminated(word);
  char* end = nullptr;
  const double number = std::strtod(terminated.c_str(), &end);
  const bool overflows = std::isinf(number) && word.find_first_of("0123456789") != std::string_view::npos;
  return *end != '\0' || overflows ? std::nullopt : std::optional(number);
}

std::optional<std::int64_t> parse_extent(std::string_view word) {
  const auto extent = parse_number<std::int64_t>(trimmed(word));
  return extent && *extent >= 0 ? extent : std::nullopt;
}

std::optional<std::vector<std::int64_t>> parse_shape(std::string_view word) {
  if (trimmed(word).empty()) return std::nullopt;
  std::string list(trimmed(word, " \t[]()"));
  for (const char* separator : {"x", "X", "×", "*"}) list = replace_all(list, separator, ",");
  // Python writes a tuple of one as "(3,)".
  if (trimmed(word).ends_with(",)")) list.pop_back();
  std::vector<std::int64_t> shape;
  for (std::size_t begin = 0; !list.empty() && begin <= list.size();) {
    const std::size_t end = std::min(list.find(',', begin), list.size());
    const std::string_view part = trimmed(std::string_view(list).substr(begin, end - begin));
    const auto extent = part == "?" || part == "-1" ? -1 : parse_extent(part);
    if (!extent) return std::nullopt;
    shape.push_back(*extent);
    begin = end + 1;
  }
  return shape;
}

template <typename Value>
void add_once(std::map<std::string, Value>& values, std::string_view option, const std::string& name, Value value) {
  if (const auto [entry, added] = values.emplace(name, value); !added && entry->second != value) {
    fail(Fault::Usage, "{} gives {} two different values", option, in_quotes(name));
  }
}

/// The value follows the last "=", so that a name may hold one.
template <typename Value>
std::map<std::string, Value> parse_each(std::string_view option, const std::vector<std::string>& words,
                                        std::optional<Value> (*parse)(std::string_view), std::string_view form) {
  std::map<std::string, Value> values;
  for (const std::string& word : words) {
    const std::size_t equals = word.rfind('=');
    const auto value = equals == std::string::npos ? std::nullopt : parse(std::string_view(word).substr(equals + 1));
    if (!value) fail(Fault::Usage, "cannot read {} {}\n  write it as {}", option, in_quotes(word), form);
    add_once(values, option, word.substr(0, equals), *value);
  }
  return values;
}

}  // namespace

std::map<std::string, std::vector<std::int64_t>> parse_shapes(const std::vector<std::string>& words) {
  return parse_each("--shape", words, parse_shape, "NAME=1x3x224x224, with whole numbers, or ? for an open extent");
}

std::map<std::string, std::int64_t> parse_dims(const std::vector<std::string>& words, const char* option) {
  return parse_each(option, words, parse_extent, "NAME=128, with a whole number that is not negative");
}

std::optional<Tensor> parse_scalar(std::string_view word) {
  if (word == "true" || word == "false") return Tensor::of_integers(DType::Bool, {}, {word == "true" ? 1 : 0});
  if (const auto whole = parse_number<std::int64_t>(word)) return Tensor::of_integers(DType::Int64, {}, {*whole});
  if (const auto large = parse_number<std::uint64_t>(word)) {
    return Tensor::of_integers(DType::UInt64, {}, {static_cast<std::int64_t>(*large)});
  }
  if (const auto real = parse_real(word)) return Tensor::of_floats(DType::Float64, {}, {*real});
  return std::nullopt;
}

std::map<std::string, std::string> parse_tensors(std::string_view option, const std::vector<std::string>& words) {
  std::map<std::string, std::string> tensors;
  for (const std::string& word : words) {
    std::size_t split = word.find('=');
    if (split == std::string::npos) {
      fail(Fault::Usage, "cannot read {} {}\n  write it as NAME=FILE or NAME=NUMBER", option, in_quotes(word));
    }
    for (std::size_t at = split; at != std::string::npos; at = word.find('=', at + 1)) {
      if (!exists(word.substr(at + 1)) && !parse_scalar(word.substr(at + 1))) continue;
      split = at;
      break;
    }
    add_once(tensors, option, word.substr(0, split), word.substr(split + 1));
  }
  return tensors;
}

std::vector<Backend> parse_backends(const std::vector<std::string>& words) {
  constexpr std::array kAll{Backend::WebGpu, Backend::WebGl, Backend::Wasm, Backend::Js, Backend::Native};
  std::vector<Backend> backends;
  for (const std::string& word : words) {
    const auto found = std::ranges::find_if(kAll, [&](Backend backend) { return name_of(backend) == trimmed(word); });
    if (found == kAll.end()) {
      fail(Fault::Usage, "there is no backend {}\n  choose from webgpu, webgl, wasm, js and native", in_quotes(word));
    }
    if (std::ranges::count(backends, *found) == 0) backends.push_back(*found);
  }
  return backends;
}

std::optional<DType> parse_weight_storage(const std::string& word) {
  if (word.empty()) return std::nullopt;
  if (word == "f32") return DType::Float32;
  if (word == "f16") return DType::Float16;
  if (word == "int8") return DType::Int8;
  if (word == "int4") return DType::Int4;
  fail(Fault::Usage, "--weights cannot be {}\n  choose from f32, f16, int8 and int4", in_quotes(word));
}

}  // namespace webkiln
