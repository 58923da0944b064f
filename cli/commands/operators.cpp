#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/output.h"
#include "transpiler/onnx/operators/table.h"

namespace webkiln {

void operators_command(Format format) {
  Json operators = Json::array();
  for (const auto& [domain, type] : onnx_operators().names()) {
    operators.push_back({{"domain", domain}, {"name", type}});
    if (format == Format::Text) print_line(domain.empty() ? type : domain + "::" + type);
  }
  if (format == Format::Json) print_json({{"operators", operators}});
}

}  // namespace webkiln
