#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/cpu_kernel.h"

namespace webkiln {

/// A kernel for the library in templates/cpu, whose headers define the records and callbacks that are named here.
class CppKernel : public CpuKernel {
 public:
  CppKernel(const code::Features& features, const Graph& graph, Value output, Outlets outlets = {});

  /// A field of a record of operands: a batch's part of a value, which is null if there is none.
  struct Located {
    std::string_view field;
    std::optional<Value> value;
    Dim offset;
  };
  /// The callback `locate`, which fills in the `record` for a batch.
  code::Formula locator(std::string_view record, const Dim& batches, const std::vector<Located>& fields);

  /// The `clamp` and the `epilogue` of a template whose output has `extents` and lies at `offset`. The epilogue also
  /// copies to the outlets, while the results are still in cache.
  std::pair<code::Formula, code::Formula> epilogue(const Expr& epilogue, const Shape& extents, const Dim& offset);

  /// Defines a variable that holds a `Patches`.
  code::Formula patches(const std::string& name, const Patches& patches);

  /// Hands the kernel's units and scratch memory to a function of the library, after these arguments.
  void call(const std::string& function, std::vector<code::Formula> arguments);

  /// `scratch` counts floats.
  [[nodiscard]] Launch finish(KernelKind kind, const Dim& work, const Dim& scratch, const Dim& cost);

 private:
  code::Formula scratch_;
  Outlets outlets_;
};

}  // namespace webkiln
