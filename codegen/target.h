#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/artifacts.h"
#include "codegen/kernel.h"

namespace webkiln {

struct Placement;

/// Where a template stores its result, if not just in its own value.
struct Stores {
  /// For a Gemm: a larger value that takes the place of its own, and where the result lies in that.
  std::optional<std::pair<Value, Matrices>> instead;
  Outlets outlets;

  /// The node with that place as its output. No pass or verifier would accept it.
  [[nodiscard]] Node redirect(Node node) const;
};

/// A backend's code generator. It writes kernels; ordering them, memory, transfers and the descriptor are shared.
class Target {
 public:
  virtual ~Target() = default;

  /// A GPU has memory of its own and its kernels' text goes in the descriptor.
  [[nodiscard]] virtual bool is_gpu() const { return false; }

  /// Why this GPU cannot run the node, which then runs as JavaScript.
  [[nodiscard]] virtual std::optional<std::string> refusal(const Graph& /*graph*/, const Node& /*node*/) const {
    return std::nullopt;
  }

  /// Comes before any launches. It may give a narrower type to values that only this target's kernels touch.
  virtual void adapt(Graph& /*graph*/, const Placement& /*placement*/) const {}

  /// The kernel calls that compute a Map, or a node that `decompose` takes. They may pass new values of `graph` among
  /// themselves. One that reads only constants and has no symbol runs once, when the bundle loads. Several may
  /// have one output, if in any run only one of them has work. A node has none if its only reader computes it.
  [[nodiscard]] virtual std::vector<Launch> launches(Graph& graph, const Node& node) const = 0;

  /// One launch that stores a Map's elements in part of another value, and leaves the rest of that as it is. The Map
  /// may load the very element that it stores. A target may decline, and the result is then copied there.
  [[nodiscard]] virtual std::optional<Launch> launch_into(const Graph& /*graph*/, const Node& /*map*/,
                                                          const Destination& /*to*/) const {
    return std::nullopt;
  }

  /// The same for two Float32 Maps of one shape, such as a layer's new keys and values. The second may read the first,
  /// within the row that it computes. Apart from that, neither reads the other's destination.
  [[nodiscard]] virtual std::optional<Launch> launch_into_both(const Graph& /*graph*/,
                                                               const std::array<Node, 2>& /*maps*/,
                                                               const std::array<Destination, 2>& /*to*/) const {
    return std::nullopt;
  }

  /// Whether the kernel of a Gemm or a Depthwise can store its result so.
  [[nodiscard]] virtual bool can_store(const Graph& /*graph*/, const Node& /*node*/, const Stores& /*stores*/) const {
    return false;
  }

  /// As `launches`, for stores that it has accepted.
  [[nodiscard]] virtual std::vector<Launch> launches_with(Graph& graph, const Node& node, const Stores& stores) const;

  /// Whether some reader of this Map's output computes it again, from the Map's sources.
  [[nodiscard]] virtual bool is_computed_by_reader(Value /*output*/) const { return false; }

  /// How a kernel reads `Dispatch.meta[slot]`, when it has `operand_count` operands.
  [[nodiscard]] virtual std::string meta_slot(int slot, int operand_count) const = 0;

  /// Adds the files that hold `kernels`, and their readable sources.
  virtual void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const = 0;

 protected:
  /// The launches of the node's decomposition, for a node that the target has no template for.
  [[nodiscard]] std::vector<Launch> decomposed(Graph& graph, const Node& node) const;
};

}  // namespace webkiln
