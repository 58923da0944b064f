#pragma once

#include <string>

#include "cli/commands/commands.h"
#include "compiler/compile.h"
#include "host/destination.h"

// From the options as the user typed them to a bundle in a folder.

namespace webkiln {

ModelOptions model_options(const ModelArguments& arguments);

Report build_bundle(const BuildArguments& arguments, BundleDestination& destination);
Report build_bundle(const BuildArguments& arguments, const std::string& folder);

/// Whether --dump-ir writes at this canonical path, or in the folder there.
bool is_dump(const BuildArguments& arguments, const std::string& path);

/// Throws a usage Error for a mistake in the options, before any time has gone into the model.
void require_valid(const BuildArguments& arguments);

}  // namespace webkiln
