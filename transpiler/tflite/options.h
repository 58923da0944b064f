#pragma once

#include "transpiler/import/model.h"
#include "transpiler/tflite/flat_table.h"

namespace webkiln::tflite {

/// Gives `node` the operator's options as attributes, under TensorFlow's names where it has the same operator.
///
/// A flag or a choice that is zero is left out, so one that a lowering does not know refuses only the models that set
/// it. A graph is given by its number, in an attribute that `names_graph`.
void read_options(const FlatTable& op, ModelNode& node);

bool names_graph(std::string_view attribute);

}  // namespace webkiln::tflite
