#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "codegen/gpu_size.h"
#include "codegen/statements/statement.h"
#include "codegen/text_template.h"
#include "transpiler/ir/graph.h"

// A target writes a Launch for each node. The KernelTable then makes one Kernel of all launches whose text is equal,
// turns each of its parameters into a literal or a slot of the meta buffer, and names it by a hash.

namespace webkiln {

/// As `KernelKind` in runtime/src/descriptor.ts.
enum class KernelKind : std::uint8_t {
  Map,
  Gemm,
  IntegerGemm,
  BlockGemm,
  PrunedGemm,
  Winograd,
  Depthwise,
  Attention,
  Conv,       ///< A shader for a Gemm over patches.
  Separable,  ///< A shader for a Depthwise and the Gemm after it.
  Vector,     ///< A shader for a Gemm of a few rows.
  Add,        ///< A shader that adds up the parts of a Gemm's depth.
  Reduce,     ///< A shader for a Map whose threads share its reductions.
  Custom,
};

std::string_view name_of(KernelKind kind);

/// What a launch runs, before its name and its parameters are settled.
struct KernelCode {
  KernelKind kind = KernelKind::Map;
  /// With marks for those.
  std::string source;
  /// Of a CPU kernel: the statements that all of `source` was printed from.
  std::shared_ptr<const code::KernelBody> body;
  /// Of a WGSL shader: it uses the type `half`, which the runtime declares to suit the device.
  bool uses_half = false;
};

/// One call of a kernel.
struct Launch {
  KernelCode code;
  std::vector<Value> inputs;
  Value output;
  /// The positions of the inputs that are further outputs.
  std::set<int> written;
  std::vector<Dim> parameters;
  Dim work;
  Dim scratch;
  Dim cost;
  GpuSize gpu = GpuSize::Any;
};

/// The elements of `value` from the flat offset `start` on.
struct Destination {
  Value value;
  Dim start;
};

/// A further place where a template stores the columns from `first_column` up to `end_column`.
struct Outlet {
  Value value;
  Dim first_column;
  Dim end_column;
  /// Of the element at the template's own axes. Neighbouring columns stay neighbours.
  Dim offset;
};
using Outlets = std::vector<Outlet>;

/// Collects a Launch's operands and parameters while its functions are being built.
class KernelWriter {
 public:
  KernelWriter(const Graph& graph, Value output) : graph_(graph), output_(output) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] Value output() const { return output_; }
  [[nodiscard]] const std::vector<Value>& inputs() const { return inputs_; }
  [[nodiscard]] const std::set<int>& written() const { return written_; }
  [[nodiscard]] const std::vector<Dim>& parameters() const { return parameters_; }

  /// The value's Buffer. Inputs are numbered in order of first use.
  code::Formula operand(Value value);
  /// Makes `value` a further output, unless it is the main one. This comes before any use of it.
  void add_output(Value value);
  /// A Parameter for a Dim that has no axis. It becomes a literal if all launches of the same text agree on one number,
  /// and a meta slot otherwise. Use a literal yourself to bake a number, at the price of a kernel for each value.
  code::Formula parameter(const Dim& dim);
  int new_variable_id() { return variable_count_++; }

  [[nodiscard]] Launch finish(KernelCode code, const Dim& work, const Dim& cost) const;

 private:
  const Graph& graph_;
  Value output_;
  std::vector<Value> inputs_;
  std::set<int> written_;
  std::vector<Dim> parameters_;
  int variable_count_ = 0;
};

/// Where a kernel finds one of its parameters.
struct ParameterPlace {
  /// The value, if every launch has the same.
  std::optional<std::int64_t> number;
  /// Otherwise, an index into `Dispatch.meta`.
  int meta_slot = -1;
};

/// Its `source` has no marks left.
struct Kernel : KernelCode {
  std::string name;
  /// By the positions of the Parameters in `body`.
  std::vector<ParameterPlace> parameters;
  std::vector<Origin> origins;
};

/// Gathers launches into kernels.
class KernelTable {
 public:
  /// Returns the index of the launch's kernel.
  int add(const Launch& launch, const std::vector<Origin>& origins);
  /// These two hold only once every launch has been added.
  [[nodiscard]] std::vector<Dim> meta_of(int kernel, const std::vector<Dim>& parameters) const;
  [[nodiscard]] std::vector<Kernel> kernels(const std::function<std::string(int slot, int operands)>& meta_slot) const;

 private:
  struct Group {
    KernelCode code;
    int operand_count = 0;
    /// The number that every launch so far has for each parameter.
    std::vector<std::optional<std::int64_t>> agreed;
    std::vector<Origin> origins;
  };
  std::vector<Group> groups_;
  std::map<std::pair<std::string, int>, int> by_source_;
};

/// The kernel, headed by line comments that name the model's nodes it came from.
std::string readable_source(const Kernel& kernel);

/// Twice the multiply-adds of a template, or the work of a Map.
Dim cost_of(const Graph& graph, const Node& node);

}  // namespace webkiln
