#include "codegen/webgpu/webgpu_target.h"

#include <algorithm>

#include "codegen/attention_parts.h"
#include "codegen/custom/shader_support.h"
#include "codegen/gpu/refusal.h"
#include "codegen/webgpu/attention_kernel.h"
#include "codegen/webgpu/bindings.h"
#include "codegen/webgpu/custom_kernel.h"
#include "codegen/webgpu/decoding_kernel.h"
#include "codegen/webgpu/depthwise_kernel.h"
#include "codegen/webgpu/finish_sums.h"
#include "codegen/webgpu/gemm_kernel.h"
#include "codegen/webgpu/map_kernel.h"
#include "codegen/webgpu/store_halves.h"
#include "codegen/webgpu/vector_kernel.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The entry of `key`, or else an empty one.
template <typename Entry>
Entry found_in(const std::map<Value, Entry>& entries, Value key) {
  const auto found = entries.find(key);
  return found == entries.end() ? Entry{} : found->second;
}

bool has_outlet_kernel(const Node& node) {
  return node.as<Gemm>() != nullptr || (node.as<Depthwise>() != nullptr && has_depthwise_kernel(*node.as<Depthwise>()));
}

class WebGpuTarget final : public Target {
 public:
  WebGpuTarget(const Graph& graph, const TargetOptions& options)
      : menu_(graph, options.trial_tile), separables_(find_separables(graph, menu_)), options_(options) {
    vectors_ = find_vector_fusions(*this, graph, menu_, options.precision);
    decoding_ = find_decoding_fusions(*this, graph);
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
    if (options_.precision == Precision::Half) store_halves(graph, placement);
    if (options_.precision == Precision::Half || options_.has_half_state) store_half_caches(graph, placement);
    for_each_region(graph.body, [&](Region& region) {
      for (Node& node : region.nodes) {
        for (const Node* other : computed_with(node)) {
          if (other != &node) add_origins(node, other->origins);
        }
      }
    });
  }

  [[nodiscard]] std::vector<Launch> launches(Graph& graph, const Node& node) const override {
    const Value output = node.outputs[0];
    if (node.as<Custom>() != nullptr) return custom_launches(graph, node);
    if (decoding_.queries.contains(output) || separables_.contains(output)) return {};
    if (node.as<Map>() != nullptr) return unless_taken_in(output, map_launches(graph, node));
    if (has_outlet_kernel(node)) return launches_with(graph, node, {});
    if (node.as<Attention>() != nullptr && has_attention_kernel(*node.as<Attention>()))
      return attention_launches(*this, graph, node, found_in(decoding_.of_attentions, output));
    return decomposed(graph, node);
  }

  [[nodiscard]] bool can_store(const Graph& graph, const Node& node, const Stores& stores) const override {
    if (!has_outlet_kernel(node)) return false;
    const Sums sums = Sums::of(graph, stores.redirect(node), stores.outlets);
    const bool needs_quads = !stores.outlets.empty() || graph[sums.output].dtype == DType::Float16;
    const std::size_t bindings = std::max(sums.input_bindings, input_bindings(graph, computed_with(node)));
    return (sums.is_aligned() || !needs_quads) && bindings + stores.outlets.size() <= kMostKernelInputs;
  }

  [[nodiscard]] std::vector<Launch> launches_with(Graph& graph, const Node& node, const Stores& stores) const override {
    if (node.as<Depthwise>() != nullptr) return {depthwise_launch(graph, node, stores.outlets)};
    const Node product = stores.redirect(node);
    if (const auto separable = separables_.find(node.inputs[0]); separable != separables_.end())
      return {separable_launch(graph, product, stores.outlets, separable->second, options_.precision)};
    std::vector<Launch> all;
    const Dim is_vector = menu_.takes_vector_kernel(*node.as<Gemm>());
    const VectorFusion fusion = found_in(vectors_.of_products, node.outputs[0]);
    if (is_vector != 0 && !vectors_.taken_in.contains(node.outputs[0])) {
      add_when(is_vector, vector_launch(graph, product, stores.outlets, fusion), all);
    }
    const Node* left = is_vector == 0 && fusion.left ? &*fusion.left : nullptr;
    std::ranges::move(gemm_launches(graph, product, stores.outlets, menu_, options_.precision, left),
                      std::back_inserter(all));
    return all;
  }

  [[nodiscard]] bool is_computed_by_reader(Value output) const override {
    return vectors_.taken_in.contains(output) || decoding_.queries.contains(output) ||
           decoding_.new_keys.contains(output);
  }

  [[nodiscard]] std::optional<Launch> launch_into(const Graph& graph, const Node& map,
                                                  const Destination& to) const override {
    std::optional<Launch> launch = map_launch_into(graph, map, to);
    if (launch) launch->work = launch->work * (1 - found_in(decoding_.new_keys, map.outputs[0]));
    return launch;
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
  /// The nodes that the shader of `node` computes in some runs, itself among them.
  [[nodiscard]] std::vector<const Node*> computed_with(const Node& node) const {
    std::vector<const Node*> nodes = {&node};
    if (node.as<Gemm>() != nullptr) {
      if (separables_.contains(node.inputs[0])) nodes.push_back(&separables_.at(node.inputs[0]).depthwise);
      if (vectors_.of_products.contains(node.outputs[0]))
        return vectors_.of_products.at(node.outputs[0]).nodes_with(node);
    } else if (node.as<Attention>() != nullptr && decoding_.of_attentions.contains(node.outputs[0])) {
      const DecodingInputs& inputs = decoding_.of_attentions.at(node.outputs[0]);
      if (inputs.queries) nodes.push_back(&*inputs.queries);
    }
    return nodes;
  }

  [[nodiscard]] std::vector<Launch> unless_taken_in(Value output, std::vector<Launch> launches) const {
    std::vector<Launch> left;
    for (Launch& launch : launches) add_when(1 - found_in(vectors_.taken_in, output), std::move(launch), left);
    return left;
  }

  TileMenu menu_;
  std::map<Value, Separable> separables_;
  VectorFusions vectors_;
  DecodingFusions decoding_;
  TargetOptions options_;
};

}  // namespace

std::unique_ptr<Target> make_webgpu_target(const Graph& graph, const TargetOptions& options) {
  return std::make_unique<WebGpuTarget>(graph, options);
}

}  // namespace webkiln
