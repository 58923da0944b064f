#pragma once

#include <filesystem>
#include <string>

#include "codegen/bundle/report_json.h"

namespace webkiln {

/// A self-contained page that runs `runtime/commands/pages/SCRIPT.ts` on `data`, and has the subject's name as its title.
std::string render_page(std::string_view script, const std::filesystem::path& subject, Json data);

}  // namespace webkiln
