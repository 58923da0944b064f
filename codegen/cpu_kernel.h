#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/statements/function_builder.h"

namespace webkiln {

/// Builds a kernel that is statements alone, as those of JavaScript and C++ are: an entry, and the callbacks that it
/// lends to the language's kernel library.
class CpuKernel {
 public:
  CpuKernel(const code::Features& features, const Graph& graph, Value output);
  /// The entry's builder refers to the writer.
  CpuKernel(const CpuKernel&) = delete;
  CpuKernel& operator=(const CpuKernel&) = delete;

  [[nodiscard]] const Graph& graph() const { return writer_.graph(); }
  code::Formula operand(Value value) { return writer_.operand(value); }
  void add_output(Value value) { writer_.add_output(value); }
  code::Formula output() { return operand(writer_.output()); }
  code::Formula parameter(const Dim& dim) { return writer_.parameter(dim); }
  [[nodiscard]] Expr legal(const Expr& expr) const;

  [[nodiscard]] code::FunctionBuilder& entry() { return entry_; }
  /// The entry's arguments: it does the units from one to the other.
  [[nodiscard]] const code::Formula& begin() const { return begin_; }
  [[nodiscard]] const code::Formula& end() const { return end_; }

  /// Adds a callback, and gives what lends it.
  code::Formula callback(const std::string& name, const code::BuildFunction& build);

  using Print = std::string (*)(const code::KernelBody& body);
  [[nodiscard]] Launch finish(KernelKind kind, Print print, const Dim& work, const Dim& cost);

 protected:
  [[nodiscard]] const KernelWriter& writer() const { return writer_; }

 private:
  KernelWriter writer_;
  code::FunctionBuilder entry_;
  code::Formula begin_;
  code::Formula end_;
  std::vector<code::Function> callbacks_;
};

}  // namespace webkiln
