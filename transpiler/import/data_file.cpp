#include "transpiler/import/data_file.h"

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

FileRef open_data_file(const Reader& reader, const std::string& model_path, const std::string& location,
                       std::string_view what) {
  const std::string folder = reader.real_path(folder_of(model_path)).value_or("");
  // An exporter on Windows may have written backslashes.
  const std::string relative = replace_all(location, "\\", "/");
  const std::string path = normal_path(path_in(folder, relative));
  const auto refuse_escape = [&] {
    fail(Fault::Model, "{} \"{}\" is outside the model's folder; move it beside the model", what, location);
  };
  if (location.empty() || location.find('\0') != std::string::npos) {
    fail(Fault::Model, "{} has no usable location", what);
  }
  if (is_absolute(relative) || !lies_in(path, folder)) refuse_escape();
  const std::optional<std::string> target = reader.real_path(path);
  if (!target) fail(Fault::Usage, "{} \"{}\" is missing; put it beside the model, at {}", what, location, path);
  // Download caches link the model and its data into one folder of blobs.
  const std::string blobs = folder_of(reader.real_path(model_path).value_or(""));
  if (!lies_in(*target, folder) && !lies_in(*target, blobs)) refuse_escape();
  if (!reader.is_file(*target)) fail(Fault::Model, "{} \"{}\" is not a file", what, location);
  return reader.open(*target);
}

}  // namespace webkiln
