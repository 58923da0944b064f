#pragma once

#include <map>
#include <string>
#include <string_view>

namespace webkiln {

/// Restates a piece of the runtime as the body of a function that returns its exports.
std::string as_function_body(std::string_view module);

/// The modules that an entry script has at hand without `import()`, which a service worker forbids. Each is known by
/// the name of its own file, from which a model's worker still imports it.
class LinkedModules {
 public:
  /// Pastes a piece of the runtime.
  void add_piece(const std::string& file, std::string_view module);
  /// Pastes a module of generated JavaScript kernels.
  void add_kernels(const std::string& file, const std::string& module);
  /// Imports a custom operator's module, since a user's text cannot be pasted without being parsed.
  void add_operator(const std::string& file);

  /// Whether a page never fetches the file, as its text is in the script.
  [[nodiscard]] bool is_pasted(const std::string& file) const;
  [[nodiscard]] const std::string& imports() const { return imports_; }
  /// The members of `Bundle.linked` in runtime/src/manifest.ts.
  [[nodiscard]] std::string members() const;

 private:
  std::string imports_;
  /// By file, the body of a function that gives the module's exports.
  std::map<std::string, std::string> pieces_;
  /// The same, for kernels and custom operators.
  std::map<std::string, std::string> generated_;
};

}  // namespace webkiln
