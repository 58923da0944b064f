#include "transpiler/import/call.h"

#include <algorithm>

#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// The attribute, or null if it is left out.
template <typename Kind>
const Kind* find_as(const Call& call, std::string_view attribute, std::string_view kind) {
  const Attribute* found = call.find(attribute);
  if (found == nullptr) return nullptr;
  const Kind* value = std::get_if<Kind>(found);
  if (value == nullptr) refuse("the attribute \"{}\" must be {}", attribute, kind);
  return value;
}

template <typename Kind>
const Kind& get(const Call& call, std::string_view attribute, std::string_view kind) {
  const Kind* value = find_as<Kind>(call, attribute, kind);
  if (value == nullptr) refuse("the attribute \"{}\" is missing", attribute);
  return *value;
}

}  // namespace

Operand Operand::sequence(std::vector<Operand> items) {
  Operand result;
  result.kind = Kind::Sequence;
  result.items = std::move(items);
  return result;
}

void Call::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view attribute : names) static_cast<void>(find(attribute));
}

void Call::ignore_inputs(std::initializer_list<std::size_t> positions) const { inputs_read.insert(positions); }

void Call::adopt_reads(const Call& copy) const {
  inputs_read.insert(copy.inputs_read.begin(), copy.inputs_read.end());
  attributes_read.insert(copy.attributes_read.begin(), copy.attributes_read.end());
}

bool Call::has_input(std::size_t position) const {
  return position < inputs.size() && inputs[position].kind != Operand::Kind::Absent;
}

Operand Call::operand(std::size_t position) const {
  inputs_read.insert(position);
  return position < inputs.size() ? inputs[position] : Operand();
}

std::vector<Operand> Call::operands(std::size_t first) const {
  std::vector<Operand> list;
  for (std::size_t position = first; position < inputs.size(); ++position) list.push_back(operand(position));
  return list;
}

Value Call::input(std::size_t position) const {
  if (!has_input(position)) refuse("input {} is missing", position);
  if (inputs[position].kind != Operand::Kind::Tensor) refuse("input {} must be a tensor, not a sequence", position);
  inputs_read.insert(position);
  return inputs[position].value;
}

std::optional<Value> Call::optional_input(std::size_t position) const {
  return has_input(position) ? std::optional(input(position)) : std::nullopt;
}

DType Call::input_type(std::size_t position) const {
  static_cast<void>(input(position));
  return inputs[position].type.value();
}

std::vector<Value> Call::all_inputs() const {
  std::vector<Value> values{input(0)};
  for (std::size_t position = 1; position < inputs.size(); ++position) values.push_back(input(position));
  return values;
}

const Attribute* Call::find(std::string_view attribute) const {
  const auto found = attributes.find(attribute);
  if (found == attributes.end()) return nullptr;
  attributes_read.insert(found->first);
  return &found->second;
}

const decltype(Call::attributes)& Call::all_attributes() const {
  for (const auto& [attribute, value] : attributes) attributes_read.insert(attribute);
  return attributes;
}

std::int64_t Call::integer(std::string_view attribute, std::optional<std::int64_t> fallback) const {
  return fallback && !has(attribute) ? *fallback : get<std::int64_t>(*this, attribute, "an integer");
}

bool Call::flag(std::string_view attribute, bool fallback) const { return integer(attribute, fallback ? 1 : 0) != 0; }

double Call::real(std::string_view attribute, std::optional<double> fallback) const {
  const auto found = attributes.find(attribute);
  if (found == attributes.end() && fallback) return *fallback;
  if (found != attributes.end() && std::holds_alternative<std::int64_t>(found->second)) {
    return static_cast<double>(integer(attribute));
  }
  return get<double>(*this, attribute, "a number");
}

std::string Call::string(std::string_view attribute) const { return get<std::string>(*this, attribute, "a string"); }

std::string Call::string(std::string_view attribute, std::string_view fallback) const {
  return has(attribute) ? string(attribute) : std::string(fallback);
}

std::string Call::choice(std::string_view attribute, const std::vector<std::string_view>& choices) const {
  std::string chosen = string(attribute, choices.front());
  if (std::ranges::count(choices, chosen) == 0) {
    refuse("the attribute \"{}\" is \"{}\", but must be one of {}", attribute, chosen,
           join({choices.begin(), choices.end()}, ", "));
  }
  return chosen;
}

Integers Call::integers(std::string_view attribute) const {
  return get<Integers>(*this, attribute, "a list of integers");
}

Integers Call::integers(std::string_view attribute, const Integers& fallback) const {
  return has(attribute) ? integers(attribute) : fallback;
}

std::vector<double> Call::reals(std::string_view attribute) const {
  const auto* values = find_as<std::vector<double>>(*this, attribute, "a list of floats");
  return values != nullptr ? *values : std::vector<double>();
}

std::vector<std::string> Call::strings(std::string_view attribute) const {
  const auto* values = find_as<std::vector<std::string>>(*this, attribute, "a list of strings");
  return values != nullptr ? *values : std::vector<std::string>();
}

const Tensor& Call::tensor(std::string_view attribute) const { return get<Tensor>(*this, attribute, "a tensor"); }

const Subgraph& Call::subgraph(std::string_view attribute) const { return get<Subgraph>(*this, attribute, "a graph"); }

}  // namespace webkiln
