#pragma once

#include <string>
#include <string_view>
#include "transpiler/support/reader.h"

namespace webkiln {

/// The file that a model refers to, which must be in the model's folder. `what` is what messages call it.
FileRef open_data_file(const Reader& reader, const std::string& model_path, const std::string& location,
                       std::string_view what);

}  // namespace webkiln
