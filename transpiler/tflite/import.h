#pragma once

#include <string>

#include "transpiler/import/options.h"
#include "transpiler/ir/graph.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// Which of a file's graphs to take. Either may be empty where there is no choice.
struct TfliteChoice {
  /// A model in a MediaPipe archive.
  std::string member;
  std::string signature;

  bool operator==(const TfliteChoice&) const = default;
};

/// Whether the path is for `import_tflite`, by its contents or else by its name.
bool is_tflite_model(const Reader& reader, const std::string& path);

/// The file itself or, if it is a MediaPipe archive, that member.
FileRef open_tflite(const Reader& reader, const std::string& path, const std::string& member);

/// Reads a TFLite model and lowers it to the IR.
Graph import_tflite(const Reader& reader, const std::string& path, const ImportOptions& options = {},
                    const TfliteChoice& choice = {});

}  // namespace webkiln
