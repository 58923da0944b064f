#pragma once

#include "transpiler/import/options.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// Whether the path is for `import_tfjs`: JSON, or a folder in which TensorFlow keeps a model.
bool is_tfjs_model(const Reader& reader, const std::string& path);

/// Reads a TensorFlow.js graph model, with its weight shards, and lowers it to the IR.
Graph import_tfjs(const Reader& reader, const std::string& path, const ImportOptions& options = {});

}  // namespace webkiln
