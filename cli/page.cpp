#include "cli/page.h"

#include <nlohmann/json.hpp>

#include "codegen/kernel.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"

namespace webkiln {

std::string render_page(std::string_view script, const std::filesystem::path& subject, Json data) {
  data["title"] = std::filesystem::weakly_canonical(subject).filename().string();
  return fill_template("templates/pages/page.html",
                       {{"style", std::string(embedded_file("templates/pages/page.css"))},
                        {"script", std::string(embedded_file(text("runtime/commands/pages/{}.js", script)))},
                        {"data", inert_json(data)}});
}

}  // namespace webkiln
