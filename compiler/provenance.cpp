#include "compiler/provenance.h"

#include <algorithm>
#include <limits>

#include "codegen/bundle/describe.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

int significant_bits(DType type) {
  if (type == DType::Float16) return 11;
  return type == DType::BFloat16 ? 8 : std::numeric_limits<float>::digits;
}

int narrowest_float_bits(const Graph& model) {
  int bits = significant_bits(DType::Float32);
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    for (const Port& port : *ports) bits = std::min(bits, significant_bits(port.dtype));
  }
  for (int id = 0; id < model.value_count(); ++id) bits = std::min(bits, significant_bits(model[Value{id}].dtype));
  return bits;
}

/// As the options spell a type: f32, f16, int8.
std::string option_word(DType type) { return replace_all(std::string(name_of(type)), "float", "f"); }

}  // namespace

Provenance provenance_of(const Graph& imported, const BundleOptions& options, const std::vector<StatePair>& states) {
  Provenance provenance{.imported = describe_model(imported),
                        .skipped_passes = options.skipped_passes,
                        .float_bits = narrowest_float_bits(imported),
                        .typical = typical_values(imported),
                        .has_computed_extents = has_computed_extents(imported)};
  if (options.weight_storage) provenance.weight_storage = option_word(*options.weight_storage);
  if (options.precision) {
    const DType narrow = options.precision == Precision::Half ? DType::Float16 : DType::Int8;
    provenance.precision = option_word(options.precision == Precision::Single ? DType::Float32 : narrow);
  }
  for (const auto& [input, output] : states) provenance.states.push_back({.input = input, .output = output});
  return provenance;
}

}  // namespace webkiln
