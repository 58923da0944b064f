#pragma once

#include <optional>
#include <vector>

#include "transpiler/import/model.h"

// TFLite keeps a type and a quantisation with each tensor, and an operator finds them there. A Call has only values,
// so these travel as the node's attributes, under names that start with an underscore.

namespace webkiln::tflite {

/// A tensor's integers are codes, which stand for (code - zero point) * scale.
struct Coding {
  DType type = DType::Int8;
  /// One of each, or one for each position along `axis`.
  std::vector<double> scales;
  Integers zero_points;
  std::int64_t axis = 0;

  [[nodiscard]] bool is_uniform() const { return scales.size() == 1; }
  [[nodiscard]] float scale() const { return static_cast<float>(scales[0]); }
  [[nodiscard]] double zero_point() const { return static_cast<double>(zero_points[0]); }

  bool operator==(const Coding&) const = default;
};

enum class Side : std::uint8_t { Input, Output };

void note_type(ModelNode& node, std::size_t output, DType type);
void note_coding(ModelNode& node, Side side, std::size_t position, const Coding& coding);

/// Nothing for a type that webkiln lacks.
std::optional<DType> output_type(const Call& call, std::size_t output);
/// Nothing for a tensor that is not quantised.
std::optional<Coding> coding_of(const Call& call, Side side, std::size_t position);

}  // namespace webkiln::tflite
