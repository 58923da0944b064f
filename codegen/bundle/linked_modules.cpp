#include "codegen/bundle/linked_modules.h"

#include <regex>

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

void LinkedModules::add_piece(const std::string& file, std::string_view module) {
  // esbuild ends a module with its only export statement, as in `export{a as default,b as other};`.
  constexpr std::string_view kOpening = "export{";
  const std::size_t opening = module.rfind(kOpening);
  expect(opening != std::string_view::npos, "a piece of the runtime exports nothing");
  const std::string exports(module.substr(opening + kOpening.size()));
  const std::string members = std::regex_replace(exports, std::regex(R"(([\w$]+) as (\w+))"), "$2:$1");
  bodies_[file] = text("{}return{{{}", module.substr(0, opening), members);
}

void LinkedModules::add_kernels(const std::string& file, const std::string& module) {
  const std::string declarations = replace_all("\n" + module, "\nexport default ", "\nconst kernels = ");
  bodies_[file] = replace_all(declarations, "\nexport ", "\n") + "return { default: kernels };";
}

void LinkedModules::add_operator(const std::string& file) {
  const std::string name = text("operator{}", bodies_.size());
  if (bodies_.emplace(file, text("return {{ default: {} }};", name)).second) {
    imports_ += text("import {} from \"./{}\";\n", name, file);
  }
}

bool LinkedModules::is_pasted(const std::string& file) const {
  return bodies_.contains(file) && imports_.find(file) == std::string::npos;
}

std::string LinkedModules::members() const {
  std::string members;
  for (const auto& [file, body] : bodies_) members += text("\"{}\"() {{{}}},\n", file, body);
  return members;
}

}  // namespace webkiln
