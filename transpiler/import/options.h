#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "transpiler/import/operator_set.h"

namespace webkiln {

/// What the user fixes about a model. A name that the model lacks is a usage Error.
struct ImportOptions {
  /// Extents by input name. A negative extent leaves that axis as the model declares it.
  std::map<std::string, std::vector<std::int64_t>> shapes;
  /// Values of named dimensions.
  std::map<std::string, std::int64_t> dims;
  /// What to tune for, by the names of dimensions that stay dynamic.
  std::map<std::string, std::int64_t> typical;
  /// Inputs that become constants. The data is converted to the input's type.
  std::map<std::string, Tensor> constants;
  /// Values to cut the graph at. Empty keeps the model's outputs.
  std::vector<std::string> outputs;
  /// Operators beside the built-in ones, which they override.
  std::vector<Operator> custom_operators;
};

}  // namespace webkiln
