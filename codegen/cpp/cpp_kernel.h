#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/cpp/cpp_dialect.h"
#include "codegen/printer.h"

namespace webkiln {

/// The names and initialisers of a struct's members, in order.
using Fields = std::vector<std::pair<std::string, std::string>>;

/// Writes one C++ kernel: statements, and lambdas that it lends to the library in templates/cpu.
class CppKernel {
 public:
  CppKernel(const CppDialect& dialect, const Graph& graph, Value output) : dialect_(dialect), writer_(graph, output) {}

  [[nodiscard]] const Graph& graph() const { return writer_.graph(); }
  std::string operand(Value value) { return writer_.operand(value); }
  std::string parameter(const Dim& dim) { return writer_.parameter(dim); }
  [[nodiscard]] Expr legal(const Expr& expr) const;

  void line(const std::string& statement) { body_ += statement + "\n"; }
  void statements(const std::function<void(Printer&)>& print);
  /// Defines a lambda, and returns its name.
  std::string lambda(const std::string& name, const std::string& parameters,
                     const std::function<void(Printer&)>& print);
  /// Defines a `locate` lambda, which points the fields of a `type` at a batch's part of each value. Null for none.
  std::string locator(const std::string& type, const Dim& batches,
                      const std::vector<std::pair<std::optional<Value>, Dim>>& parts);

  /// Hands the kernel's units to a function of the library, with a struct of these fields.
  void call(const std::string& function, const Fields& fields);

  /// The initialiser of a `Patches`.
  std::string patches(const Patches& patches);
  /// The `.clamp` and `.epilogue` initialisers of a template whose output has `extents` and lies at `offset`.
  std::pair<std::string, std::string> epilogue(const Expr& epilogue, const Shape& extents, const Dim& offset);

  /// `scratch` counts floats.
  [[nodiscard]] Launch finish(const std::string& kind, const Dim& work, const Dim& scratch, const Dim& cost) const;

 private:
  const CppDialect& dialect_;
  KernelWriter writer_;
  std::string body_;
};

/// How a kernel reads a slot of its meta buffer.
std::string cpp_meta_slot(int slot);

}  // namespace webkiln
