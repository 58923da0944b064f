#include "transpiler/import/strings.h"
#include "transpiler/builder/elementwise.h"

namespace webkiln {

bool holds_strings(const Builder& b, const Operand& operand) {
  return operand.kind == Operand::Kind::Tensor && !b.graph()[operand.value].strings.empty();
}

Value string_constant(Builder& b, const std::vector<std::string>& elements, const std::vector<std::int64_t>& shape) {
  if (elements.empty()) refuse("an empty tensor of strings is not supported");
  std::vector<std::string> strings;
  std::map<std::string, std::int64_t> known;
  Integers positions;
  for (const std::string& element : elements) {
    const auto [entry, is_new] = known.emplace(element, std::ssize(strings));
    if (is_new) strings.push_back(element);
    positions.push_back(entry->second);
  }
  const Value constant = b.constant(Tensor::of_integers(DType::Int64, shape, positions));
  b.graph()[constant].strings = std::move(strings);
  return constant;
}

void copy_strings(Builder& b, Value from, Value to) {
  b.graph()[to].strings = b.graph()[from].strings;
  b.graph()[to].has_other_strings = b.graph()[from].has_other_strings;
}

std::vector<Value> with_shared_strings(Builder& b, std::vector<Value> tensors) {
  std::set<std::string> all;
  bool has_others = false;
  for (const Value tensor : tensors) {
    const ValueInfo& info = b.graph()[tensor];
    if (info.strings.empty()) refuse("strings cannot be mixed with numbers");
    all.insert(info.strings.begin(), info.strings.end());
    has_others = has_others || info.has_other_strings;
  }
  const std::vector<std::string> shared(all.begin(), all.end());
  for (Value& tensor : tensors) {
    tensor = convert(b, find_strings(b, tensor, shared), DType::Int64);
    b.graph()[tensor].strings = shared;
    b.graph()[tensor].has_other_strings = has_others;
  }
  return tensors;
}

Value find_strings(Builder& b, Value strings, const std::vector<std::string>& keys) {
  std::map<std::string_view, std::int64_t> places;
  for (std::int64_t place = 0; place < std::ssize(keys); ++place) places[keys[place]] = place;
  // The first is for any other string.
  Integers found{-1};
  for (const std::string& string : b.graph()[strings].strings)
    found.push_back(places.contains(string) ? places[string] : -1);
  const Value table = b.constant(Tensor::of_integers(DType::Int32, {std::ssize(found)}, found));
  return elementwise(b, strings, [&](const Expr& position) {
    return b.load(table, std::vector<Expr>{clamp(cast(DType::Int32, position) + 1, 0, std::ssize(found) - 1)});
  });
}

void refuse_strings(const Builder& b, const Call& call, std::size_t first) {
  for (std::size_t position = first; position < call.inputs.size(); ++position) {
    if (!holds_strings(b, call.inputs[position])) continue;
    refuse(
        "it reads strings, which can only be moved, encoded and given as outputs; cut the model before it with "
        "--output");
  }
}

}  // namespace webkiln
