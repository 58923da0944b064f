#pragma once

#include "codegen/statements/features.h"
#include "codegen/target.h"

namespace webkiln {

/// What the wasm and native backends share: the same kernels over templates/cpu, which each builds in its own way.
class CppTarget : public Target {
 public:
  explicit CppTarget(bool has_wide_registers);

  [[nodiscard]] std::vector<Launch> launches(Graph& graph, const Node& node) const override;
  [[nodiscard]] std::optional<Launch> launch_into(const Graph& graph, const Node& map,
                                                  const Destination& to) const override;
  [[nodiscard]] std::optional<Launch> launch_into_both(const Graph& graph, const std::array<Node, 2>& maps,
                                                       const std::array<Destination, 2>& to) const override;
  [[nodiscard]] bool can_store(const Graph& graph, const Node& node, const Stores& stores) const override;
  [[nodiscard]] std::vector<Launch> launches_with(Graph& graph, const Node& original,
                                                  const Stores& stores) const override;
  [[nodiscard]] std::string meta_slot(int slot, int operand_count) const override;

 private:
  code::Features features_;
};

}  // namespace webkiln
