#pragma once

#include <string>

#include "codegen/statements/function_builder.h"
#include "codegen/webgl/glsl_printer.h"

namespace webkiln {

/// How a shader reads `Dispatch.meta[slot]`.
std::string fragment_meta_slot(int slot, int operand_count);

/// A fragment shader being written. Each fragment computes the texel of four consecutive output elements.
class Fragment {
 public:
  Fragment(const Graph& graph, Value output);

  [[nodiscard]] KernelWriter& writer() { return writer_; }
  [[nodiscard]] code::FunctionBuilder& main() { return main_; }
  [[nodiscard]] const Dim& texel() const { return texel_; }

  /// Writes all four elements, from an expression that runs over the lane of `main`.
  void store_vector(const Expr& elements);
  /// Writes the elements that exist one by one, each from its offset.
  void store_each(const std::function<Expr(const Dim& offset)>& element);

  /// `definitions` is GLSL that comes before `main`.
  [[nodiscard]] Launch finish(KernelKind kind, const Dim& cost, const std::string& definitions = "");

 private:
  KernelWriter writer_;
  code::FunctionBuilder main_;
  Dim count_;
  Dim texel_;
};

}  // namespace webkiln
