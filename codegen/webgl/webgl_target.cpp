#include "codegen/webgl/webgl_target.h"

#include "codegen/custom/shader_support.h"
#include "codegen/gpu/refusal.h"
#include "codegen/gpu/split_reductions.h"
#include "codegen/webgl/fragment.h"
#include "codegen/webgl/kernels.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The texture units that every WebGL2 device has.
constexpr std::size_t kMostTextures = 16;

/// A product so deep and so small is one long reduction, which a Map cuts into parts.
bool is_mostly_depth(const Graph& graph, const Node& node, const Gemm& gemm) {
  constexpr double kDeep = 8192;
  constexpr double kFewResults = 1024;
  return estimate(gemm.depth) > kDeep && estimate(element_count(graph[node.outputs[0]].shape)) < kFewResults;
}

/// Computes the sums in rows of whole texels. A Map then closes the gaps and applies the epilogue.
std::vector<Launch> ragged_gemm_launches(Graph& graph, const Node& node, const Gemm& gemm) {
  Gemm widened = gemm;
  widened.columns = ceil_div(gemm.columns, kTexelLanes) * kTexelLanes;
  widened.output = {.offset = Dim::axis(kBatchAxis, gemm.batches) * gemm.rows * widened.columns,
                    .row_stride = widened.columns};
  widened.epilogue = accumulator();
  const Value sums = graph.new_value(DType::Float32, {gemm.batches, gemm.rows, widened.columns});

  const Shape& shape = graph[node.outputs[0]].shape;
  const Index at = template_position(flatten(axes_of(shape), shape), gemm.output.row_stride,
                                     {gemm.batches, gemm.rows, gemm.columns});
  const Expr body = replace(at_indices(gemm.epilogue, as_exprs(at)), accumulator(), graph.load(sums, at));
  return {gemm_fragment(graph, {widened, node.inputs, {sums}}), map_fragment(graph, {Map{body}, {}, node.outputs})};
}

class WebGlTarget final : public Target {
 public:
  [[nodiscard]] bool is_gpu() const override { return true; }

  [[nodiscard]] std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    if (const std::size_t inputs = values_read(node).size(); inputs > kMostTextures) {
      return text("it reads {} tensors, and a WebGL2 shader can read {}", inputs, kMostTextures);
    }
    if (auto reason = custom_shader_refusal(graph, node, Language::Glsl)) return reason;
    return shader_refusal(graph, node);
  }

  [[nodiscard]] std::vector<Launch> launches(Graph& graph, const Node& node) const override {
    if (node.as<Custom>() != nullptr) return custom_fragments(graph, node);
    if (node.as<Map>() != nullptr) {
      constexpr double kStepsAPart = 256;
      std::vector<Launch> passes;
      const auto can_bind = [](const Node& pass) { return values_read(pass).size() <= kMostTextures; };
      for (const Node& pass : split_reductions(graph, node, kStepsAPart, can_bind))
        passes.push_back(map_fragment(graph, pass));
      return passes;
    }
    const auto* gemm = node.as<Gemm>();
    if (gemm == nullptr || is_mostly_depth(graph, node, *gemm)) return decomposed(graph, node);
    if (!exact_div(gemm->columns, kTexelLanes)) return ragged_gemm_launches(graph, node, *gemm);
    return {gemm_fragment(graph, node)};
  }

  [[nodiscard]] std::string meta_slot(int slot, int operand_count) const override {
    return fragment_meta_slot(slot, operand_count);
  }

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    for (Kernel kernel : kernels) {
      // The version must stay the first line.
      const std::string version = kernel.source.substr(0, kernel.source.find('\n') + 1);
      kernel.source.erase(0, version.size());
      artifacts.sources.push_back({"", kernel.name + ".glsl", version + readable_source(kernel)});
    }
  }
};

}  // namespace

std::unique_ptr<Target> make_webgl_target() { return std::make_unique<WebGlTarget>(); }

}  // namespace webkiln
