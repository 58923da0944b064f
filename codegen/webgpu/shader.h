#pragma once

#include <functional>
#include <map>
#include <string>

#include "codegen/printer.h"
#include "codegen/webgpu/bindings.h"
#include "codegen/webgpu/wgsl_dialect.h"

namespace webkiln {

/// One compute shader in the making. Its entry point sees `group`, an i32, and `thread`, a u32.
class Shader {
 public:
  Shader(const Graph& graph, Value output, Access access);

  [[nodiscard]] Printer& printer() { return printer_; }
  [[nodiscard]] const Graph& graph() const { return writer_.graph(); }
  std::string number(const Dim& dim) { return writer_.parameter(dim); }

  /// Adds text outside the entry point.
  void declare(const std::string& source) { declarations_ += source; }
  /// Declares a function whose statements `body` prints. Call it before printing any of the entry point.
  void function(const std::string& signature, const std::function<void()>& body);
  /// Declares a function of Int32s that returns a vec4f. `element` is given a variable for each of `extents`.
  void reader(const std::string& name, const Shape& extents, const std::function<Expr(const Index&)>& element);

  /// Prints a store of `value`: of all its lanes, from `offset` on, if the shader stores quads.
  void store(const Expr& offset, const Expr& value);
  /// Prints the stores of quad number `quad` of a row of `columns`, from the variable `values`.
  void store_quad(const Dim& row_offset, const Dim& quad, const Dim& columns);
  /// Puts `value` in the binding of `operand`, which no node computes.
  void bind_as(Value operand, Value value) { bound_.emplace(operand, value); }
  /// Declares the type `half`: f16 on a device that has it, and f32 on any other.
  void use_halves() { uses_halves_ = true; }

  [[nodiscard]] Launch finish(const std::string& kind, const std::string& body, int threads, const Dim& groups,
                              const Dim& cost);

 private:
  Access access_;
  WgslDialect dialect_;
  KernelWriter writer_;
  Printer printer_;
  std::string declarations_;
  std::map<Value, Value> bound_;
  bool uses_halves_ = false;
};

/// The pattern once for each number below `count`, a line each, with that number in place of each `mark`.
std::string unrolled(int count, std::string_view pattern, char mark = '#');

/// `header { lines }`, indented.
std::string braced(const std::string& header, const std::string& lines);

/// Where a row of one of the matrices starts.
Dim matrix_row(const Matrices& matrices, const Dim& batch, const Dim& row);

/// `element` where `position` is below `extent`, and zero past it.
Expr zero_past(const Dim& position, const Dim& extent, const Expr& element);

}  // namespace webkiln
