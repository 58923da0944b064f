#pragma once

#include <filesystem>

#include "transpiler/import/options.h"

namespace webkiln {

/// Whether the path is for `import_tfjs`: JSON, or a folder in which TensorFlow keeps a model.
bool is_tfjs_model(const std::filesystem::path& path);

/// Reads a TensorFlow.js graph model, with its weight shards, and lowers it to the IR.
Graph import_tfjs(const std::filesystem::path& path, const ImportOptions& options = {});

}  // namespace webkiln
