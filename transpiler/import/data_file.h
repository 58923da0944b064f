#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace webkiln {

/// The file that a model refers to, which must be in the model's folder. `what` is what messages call it.
std::filesystem::path locate_data_file(const std::filesystem::path& model_file, const std::string& location,
                                       std::string_view what);

}  // namespace webkiln
