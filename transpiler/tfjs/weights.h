#pragma once

#include <map>
#include <string>
#include <vector>

#include "transpiler/import/model.h"
#include "transpiler/support/reader.h"

namespace webkiln::tfjs {

/// An entry of a weights manifest.
struct WeightSpec {
  std::string name;
  Integers shape;
  std::string dtype;
  /// The type in the shards: `dtype`, unless the weight is quantised.
  std::string storage;
  /// A stored integer q stands for q * scale + min.
  double scale = 1;
  double min = 0;
};

/// Weights that lie end to end in the shards, which are cut without regard to them.
struct WeightGroup {
  std::vector<std::string> shards;
  std::vector<WeightSpec> weights;
};

/// The attributes of a Const: "value", with "scale" and "min" where that still has to be decoded.
using Weight = std::map<std::string, ModelAttribute>;

std::map<std::string, Weight> read_weights(const Reader& reader, const std::string& model_path,
                                           const std::vector<WeightGroup>& groups);

}  // namespace webkiln::tfjs
