#include "codegen/js/used_declarations.h"

#include <regex>

namespace webkiln {

std::string with_used_declarations(std::string_view library, std::string code) {
  const std::regex opening(R"((?:^|\n)(?:export )?(?:function|const|let) (\w+))");
  while (!library.empty()) {
    const std::size_t gap = library.rfind("\n\n");
    const std::size_t begin = gap == std::string_view::npos ? 0 : gap + 1;
    const std::string declaration(library.substr(begin));
    std::smatch name;
    if (std::regex_search(declaration, name, opening) && code.find(name.str(1)) != std::string::npos) {
      code.insert(0, declaration);
    }
    library = library.substr(0, begin);
  }
  return code;
}

}  // namespace webkiln
