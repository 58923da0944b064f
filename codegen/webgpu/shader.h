#pragma once

#include <functional>
#include <map>
#include <string>

#include "codegen/statements/function_builder.h"
#include "codegen/webgpu/bindings.h"
#include "codegen/webgpu/wgsl_printer.h"

namespace webkiln {

inline constexpr code::Type kQuad = {DType::Float32, 4};

/// One compute shader in the making: templates' text, and printed statements. Its entry point sees `group`, an i32, and
/// `thread`, a u32.
class Shader {
 public:
  Shader(const Graph& graph, Value output, Access access) : access_(access), writer_(graph, output) {}

  [[nodiscard]] const Graph& graph() const { return writer_.graph(); }
  [[nodiscard]] KernelWriter& writer() { return writer_; }
  /// A parameter, for a template.
  std::string number(const Dim& dim) { return printer_.print(writer_.parameter(dim)); }
  /// Statements, for a template. The arguments that `build` asks for are variables that the template defines.
  std::string statements(const code::BuildFunction& build);

  /// These add to what stands outside the entry point.
  void declare(const std::string& source) { declarations_ += source; }
  void declare(const code::Function& function);
  void function(const std::string& name, const code::BuildFunction& build);
  /// Declares a function of Int32s that returns a quad. `element` is given an index for each of `extents`.
  void reader(const std::string& name, const Shape& extents,
              const std::function<Expr(const Index& at, const Dim& lane)>& element);

  /// Stores `value`: all its lanes, from `offset` on, if the shader stores quads.
  void store(code::FunctionBuilder& f, const Expr& offset, const Expr& value) const;
  /// The same in any of the shader's outputs.
  void store(code::FunctionBuilder& f, const Destination& to, const Expr& offset, const Expr& value) const;
  /// Stores `values` as quad number `quad` of a row of `columns`.
  void store_quad(code::FunctionBuilder& f, const code::Formula& values, const Dim& row_offset, const Dim& quad,
                  const Dim& columns) const;
  /// Puts `value` in the binding of `operand`, which no node computes.
  void bind_as(Value operand, Value value) { bound_.emplace(operand, value); }
  /// Asks for the type `half`: f16 on a device that has it, and f32 on any other.
  void use_half() { uses_half_ = true; }

  [[nodiscard]] Launch finish(KernelKind kind, const std::string& body, int threads, const Dim& groups,
                              const Dim& cost);
  /// Finishes a shader that has a thread for each of `units`. `body` gives the text that sees the variable `unit`.
  [[nodiscard]] Launch finish_by_unit(KernelKind kind, const Dim& units, const Dim& cost,
                                      const std::function<std::string()>& body);

 private:
  void note_reads(const code::Function& function);

  Access access_;
  KernelWriter writer_;
  WgslPrinter printer_;
  std::string declarations_;
  Reads reads_;
  std::map<Value, Value> bound_;
  bool uses_half_ = false;
};

/// Where a row of one of the matrices starts.
Dim matrix_row(const Matrices& matrices, const Dim& batch, const Dim& row);

/// `element` where `position` is below `extent`, and zero past it.
Expr zero_past(const Dim& position, const Dim& extent, const Expr& element);

}  // namespace webkiln
