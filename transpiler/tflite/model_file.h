#pragma once

#include <string>

#include "transpiler/import/model.h"
#include "transpiler/support/reader.h"

namespace webkiln::tflite {

/// Reads the graph of one signature. Without a name, that is the only one or "serving_default", or else the first graph
/// of a file that has none.
Model read_model(const FileRef& file, const std::string& signature_name);

}  // namespace webkiln::tflite
