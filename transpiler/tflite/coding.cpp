#include "transpiler/tflite/coding.h"

namespace webkiln::tflite {
namespace {

std::string key(Side side, std::size_t position, std::string_view part) {
  return text("_{}_{}_{}", side == Side::Input ? "input" : "output", position, part);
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
  return call.has(name) ? std::optional(static_cast<DType>(call.integer(name))) : std::nullopt;
}

std::optional<Coding> coding_of(const Call& call, Side side, std::size_t position) {
  if (!call.has(key(side, position, "scales"))) return std::nullopt;
  return Coding{.type = static_cast<DType>(call.integer(key(side, position, "type"))),
                .scales = call.reals(key(side, position, "scales")),
                .zero_points = call.integers(key(side, position, "zero_points")),
                .axis = call.integer(key(side, position, "axis"))};
}

}  // namespace webkiln::tflite
