#pragma once

#include <memory>

#include "compiler/compile.h"

namespace webkiln {

/// What reads the model's files. For hf:OWNER/NAME[@REVISION], `model` is pointed to the repository's folder in Hugging
/// Face's cache, to which each file is downloaded when it is first wanted.
std::unique_ptr<Reader> open_source(ModelOptions& model);

}  // namespace webkiln
