#pragma once

#include <string>
#include <string_view>

#include "transpiler/support/reader.h"

// MediaPipe's .task files: zip archives of models, and of further such archives. Nothing in them is compressed, since
// MediaPipe reads a model where it lies.

namespace webkiln::tflite {

bool is_flatbuffer(std::string_view head);

/// Whether the file is a zip archive with a .tflite or a .task file in it.
bool is_archive_of_models(const FileRef& file);

/// The model of this name or, given no name, the only one. A usage Error lists them.
FileRef model_in_archive(const FileRef& archive, const std::string& name);

}  // namespace webkiln::tflite
