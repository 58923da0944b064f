#pragma once

#include <vector>

#include "codegen/artifacts.h"
#include "compiler/tasks/model_folder.h"

namespace webkiln {

/// The folder's tokenizer, and its settings with the chat template, as runtime/src/tokenizer.ts reads them.
std::vector<GeneratedFile> tokenizer_files(const ModelFolder& folder);

}  // namespace webkiln
