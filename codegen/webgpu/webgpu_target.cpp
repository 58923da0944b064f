#include "codegen/webgpu/webgpu_target.h"

#include "codegen/custom/shader_support.h"
#include "codegen/gpu/refusal.h"
#include "codegen/webgpu/attention_kernel.h"
#include "codegen/webgpu/bindings.h"
#include "codegen/webgpu/custom_kernel.h"
#include "codegen/webgpu/decoding_kernel.h"
#include "codegen/webgpu/depthwise_kernel.h"
#include "codegen/webgpu/gemm_kernel.h"
#include "codegen/webgpu/map_kernel.h"
#include "codegen/webgpu/store_halves.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

class WebGpuTarget final : public Target {
 public:
  WebGpuTarget(const Graph& graph, Precision precision)
      : menu_(graph), separables_(find_separables(graph, menu_)), precision_(precision) {
    query_maps_ = find_query_maps(*this, graph);
  }

  [[nodiscard]] bool is_gpu() const override { return true; }

  [[nodiscard]] std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    if (const std::size_t count = input_bindings(graph, node); count > kMostKernelInputs) {
      return text("it reads {} {}, and a shader can bind {}", count,
                  count == values_read(node).size() ? "tensors" : "pieces of up to 128 MiB", kMostKernelInputs);
    }
    if (auto reason = custom_shader_refusal(graph, node, Language::Wgsl)) return reason;
    return shader_refusal(graph, node);
  }

  void adapt(Graph& graph, const Placement& placement) const override {
    if (precision_ == Precision::Half) store_halves(graph, placement);
    for_each_region(graph.body, [&](Region& region) {
      for (Node& node : region.nodes) {
        if (node.as<Gemm>() != nullptr && separables_.contains(node.inputs[0]))
          add_origins(node, separables_.at(node.inputs[0]).depthwise.origins);
        if (const Node* map = query_map_of(node)) add_origins(node, map->origins);
      }
    });
  }

  [[nodiscard]] std::vector<Launch> launches(Graph& graph, const Node& node) const override {
    if (node.as<Custom>() != nullptr) return custom_launches(graph, node);
    if (query_maps_.contains(node.outputs[0])) return {};
    if (node.as<Map>() != nullptr) return map_launches(graph, node);
    if (separables_.contains(node.outputs[0])) return {};
    if (node.as<Gemm>() != nullptr) {
      const auto separable = separables_.find(node.inputs[0]);
      if (separable == separables_.end()) return gemm_launches(graph, node, menu_, precision_);
      return {separable_launch(graph, node, separable->second, precision_)};
    }
    if (node.as<Attention>() != nullptr && has_attention_kernel(*node.as<Attention>()))
      return attention_launches(*this, graph, node, query_map_of(node));
    if (node.as<Depthwise>() != nullptr) {
      if (auto launch = depthwise_launch(graph, node)) return {std::move(*launch)};
    }
    return decomposed(graph, node);
  }

  [[nodiscard]] std::optional<Launch> launch_into(const Graph& graph, const Node& map,
                                                  const Destination& to) const override {
    return map_launch_into(graph, map, to);
  }

  [[nodiscard]] std::optional<Launch> launch_into_both(const Graph& graph, const std::array<Node, 2>& maps,
                                                       const std::array<Destination, 2>& to) const override {
    return map_launch_into_both(graph, maps, to);
  }

  [[nodiscard]] std::string meta_slot(int slot, int /*operand_count*/) const override {
    return text("numbers[{}].{}", slot / 4, std::string_view("xyzw")[slot % 4]);
  }

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    for (const Kernel& kernel : kernels) {
      // As on a device without float16.
      const std::string prelude = kernel.uses_half ? "alias half = f32;\n" : "";
      artifacts.sources.push_back({"", kernel.name + ".wgsl", prelude + readable_source(kernel)});
    }
  }

 private:
  [[nodiscard]] const Node* query_map_of(const Node& node) const {
    const auto found = node.as<Attention>() != nullptr ? query_maps_.find(node.inputs[0]) : query_maps_.end();
    return found != query_maps_.end() ? &found->second : nullptr;
  }

  TileMenu menu_;
  std::map<Value, Separable> separables_;
  std::map<Value, Node> query_maps_;
  Precision precision_;
};

}  // namespace

std::unique_ptr<Target> make_webgpu_target(const Graph& graph, Precision precision) {
  return std::make_unique<WebGpuTarget>(graph, precision);
}

}  // namespace webkiln
