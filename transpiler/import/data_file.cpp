#include "transpiler/import/data_file.h"

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  const fs::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

fs::path locate_data_file(const fs::path& model_file, const std::string& location, std::string_view what) {
  const fs::path folder = fs::canonical(fs::absolute(model_file).parent_path());
  const fs::path file = (folder / location).lexically_normal();
  const auto refuse_escape = [&] {
    fail(Fault::Model, "{} \"{}\" is outside the model's folder; move it beside the model", what, location);
  };
  if (location.empty() || location.find('\0') != std::string::npos) {
    fail(Fault::Model, "{} has no usable location", what);
  }
  if (fs::path(location).has_root_path() || !lies_in(file, folder)) refuse_escape();
  std::error_code problem;
  const fs::path target = fs::canonical(file, problem);
  if (problem) {
    fail(Fault::Usage, "{} \"{}\" is missing; put it beside the model, at {}", what, location, file.string());
  }
  // Download caches link the model and its data into one folder of blobs.
  if (!lies_in(target, folder) && !lies_in(target, fs::canonical(model_file).parent_path())) refuse_escape();
  if (!fs::is_regular_file(target)) fail(Fault::Model, "{} \"{}\" is not a file", what, location);
  return target;
}

}  // namespace webkiln
