#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/compile.h"

namespace webkiln {

struct InterpretedOutput {
  std::string name;
  Tensor data;
  /// For an output of labels, all that it can give. `data` holds positions in these.
  std::vector<std::string> strings;
};

struct Interpretation {
  /// Those of the model that ran, in order.
  std::vector<Origin> nodes;
  std::vector<InterpretedOutput> outputs;
};

/// Runs a model as it was imported, in the reference interpreter. Inputs that do not fit it are a usage Error.
Interpretation interpret_model(const Reader& reader, const ModelOptions& model,
                               const std::map<std::string, Tensor>& inputs);

}  // namespace webkiln
