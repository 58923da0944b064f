#include "transpiler/tflite/coding.h"

namespace webkiln::tflite {
namespace {

std::string key(Side side, std::size_t position, std::string_view part) {
  return text("_{}_{}_{}", side == Side::Input ? "input" : "output", position, part);
}

DType type_noted(const Call& call, const std::string& name) {
  const std::int64_t number = call.integer(name);
  if (number < 0 || number > static_cast<int>(DType::UInt4)) refuse("its attribute {} names no type", name);
  return static_cast<DType>(number);
}

}  // namespace

void note_type(ModelNode& node, std::size_t output, DType type) {
  node.attributes[key(Side::Output, output, "type")] = Attribute(static_cast<std::int64_t>(type));
}

void note_coding(ModelNode& node, Side side, std::size_t position, const Coding& coding) {
  node.attributes[key(side, position, "type")] = Attribute(static_cast<std::int64_t>(coding.type));
  node.attributes[key(side, position, "scales")] = Attribute(coding.scales);
  node.attributes[key(side, position, "zero_points")] = Attribute(coding.zero_points);
  node.attributes[key(side, position, "axis")] = Attribute(coding.axis);
}

std::optional<DType> output_type(const Call& call, std::size_t output) {
  const std::string name = key(Side::Output, output, "type");
  return call.has(name) ? std::optional(type_noted(call, name)) : std::nullopt;
}

std::optional<Coding> coding_of(const Call& call, Side side, std::size_t position) {
  if (!call.has(key(side, position, "scales"))) return std::nullopt;
  Coding coding{.type = type_noted(call, key(side, position, "type")),
                .scales = call.reals(key(side, position, "scales")),
                .zero_points = call.integers(key(side, position, "zero_points")),
                .axis = call.integer(key(side, position, "axis"))};
  // A custom operator's options are attributes too, so a file can give these names any value.
  if (!is_integer(coding.type) || coding.scales.empty() || coding.scales.size() != coding.zero_points.size()) {
    refuse("a quantised tensor must hold integers, and have a zero point for each scale");
  }
  return coding;
}

}  // namespace webkiln::tflite
