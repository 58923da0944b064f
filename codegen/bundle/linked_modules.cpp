#include "codegen/bundle/linked_modules.h"

#include <regex>

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

std::string as_function_body(std::string_view module) {
  // A bundled module ends with its only export statement, as in `export{a as default,b as other};`.
  constexpr std::string_view kOpening = "export{";
  const std::size_t opening = module.rfind(kOpening);
  expect(opening != std::string_view::npos, "a piece of the runtime exports nothing");
  const std::string exports(module.substr(opening + kOpening.size()));
  const std::string members = std::regex_replace(exports, std::regex(R"(([\w$]+) as (\w+))"), "$2:$1");
  return text("{}return{{{}", module.substr(0, opening), members);
}

void LinkedModules::add_piece(const std::string& file, std::string_view module) {
  pieces_[file] = as_function_body(module);
}

void LinkedModules::add_kernels(const std::string& file, const std::string& module) {
  const std::string declarations = replace_all("\n" + module, "\nexport default ", "\nconst kernels = ");
  generated_[file] = replace_all(declarations, "\nexport ", "\n") + "return { default: kernels };";
}

void LinkedModules::add_operator(const std::string& file) {
  const std::string name = text("operator{}", generated_.size());
  if (generated_.emplace(file, text("return {{ default: {} }};", name)).second) {
    imports_ += text("import {} from \"./{}\";\n", name, file);
  }
}

bool LinkedModules::is_pasted(const std::string& file) const {
  return pieces_.contains(file) || (generated_.contains(file) && imports_.find(file) == std::string::npos);
}

std::string LinkedModules::members() const {
  std::string members;
  // The pieces resemble the core, and gzip looks back only 32 KB, so the kernels must not come between them.
  for (const auto* modules : {&pieces_, &generated_}) {
    for (const auto& [file, body] : *modules) members += text("\"{}\"() {{{}}},\n", file, body);
  }
  return members;
}

}  // namespace webkiln
