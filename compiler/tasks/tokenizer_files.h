#pragma once

#include <vector>

#include "codegen/artifacts.h"
#include "compiler/tasks/model_folder.h"

namespace webkiln {

/// The folder's tokenizer, and its settings with the chat template, as runtime/src/tokenizer.ts reads them.
/// One that `only_decodes` is left without its merges.
std::vector<GeneratedFile> tokenizer_files(const ModelFolder& folder, bool only_decodes = false);

}  // namespace webkiln
