#pragma once

#include <filesystem>

#include "cli/commands.h"
#include "codegen/bundle/destination.h"
#include "codegen/bundle/report.h"
#include "transpiler/ir/graph.h"

// The way from a model file to a bundle.

namespace webkiln {

/// Imports the model with whichever importer its file calls for.
Graph load_model(const ModelArguments& arguments);

/// Optimises and generates a loaded graph, and writes the bundle. It does not look at `arguments.model`.
void build_bundle(Graph graph, const BuildArguments& arguments, Destination& destination);
void build_bundle(Graph graph, const BuildArguments& arguments, const std::filesystem::path& folder);

/// Whether --dump-ir writes at this canonical path, or in the folder there.
bool is_dump(const BuildArguments& arguments, const std::filesystem::path& path);

/// Throws a usage Error for a mistake in the options, before any time has gone into the model.
void require_valid(const BuildArguments& arguments);

}  // namespace webkiln
