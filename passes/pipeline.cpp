#include "passes/pipeline.h"

#include <algorithm>
#include <array>

#include "passes/cleanup/drop_idle_guards.h"
#include "passes/cleanup/fold_constants.h"
#include "passes/cleanup/merge_duplicates.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/fusion/decompose_softmax.h"
#include "passes/fusion/fuse_epilogues.h"
#include "passes/fusion/fuse_maps.h"
#include "passes/fusion/merge_projections.h"
#include "passes/fusion/narrow_attention.h"
#include "passes/fusion/recognize_attention.h"
#include "passes/selection/assign_axis_order.h"
#include "passes/selection/find_quantized_inputs.h"
#include "passes/selection/select_templates.h"
#include "passes/selection/widen_convolutions.h"
#include "passes/weights/compress_weights.h"
#include "passes/weights/fold_batch_norm.h"
#include "passes/weights/pack_weights.h"
#include "passes/weights/round_inputs.h"
#include "passes/weights/share_tables.h"
#include "transpiler/ir/verify.h"

namespace webkiln {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Graph& graph);
};

constexpr std::array kPasses = {
    Pass{"merge-duplicates", merge_duplicates},
    Pass{"drop-idle-guards", drop_idle_guards},
    Pass{"widen-convolutions", widen_convolutions},
    Pass{"assign-axis-order", assign_axis_order},
    Pass{"merge-duplicates", merge_duplicates},
    Pass{"select-templates", select_templates},
    Pass{"share-tables", share_tables},
    Pass{"find-codes", find_quantized_inputs},
    // Each template takes its own bias and batch norm before a residual sum can claim them.
    Pass{"fuse-epilogues", fuse_epilogues},
    Pass{"fold-batch-norm", fold_batch_norm},
    Pass{"fuse-elementwise", fuse_elementwise},
    Pass{"fuse-epilogues", fuse_epilogues},
    Pass{"fold-batch-norm", fold_batch_norm},
    Pass{"recognize-attention", recognize_attention},
    Pass{"merge-projections", merge_projections},
    Pass{"decompose-softmax", decompose_softmax},
    Pass{"fuse-maps", fuse_maps},
    Pass{"fuse-epilogues", fuse_side_branches},
    Pass{"narrow-attention", narrow_attention},
    Pass{"fold-constants", fold_constants},
    Pass{"pack-weights", pack_weights},
};

}  // namespace

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) {
    if (std::ranges::find(names, pass.name) == names.end()) names.emplace_back(pass.name);
  }
  return names;
}

void optimize(Graph& graph, const PipelineOptions& options) {
  // Passes count readers, so none may see the nodes that the one before left unread.
  const auto finish = [&](std::string_view name) {
    remove_dead_code(graph);
    verify(graph);
    if (options.observe) options.observe(name, graph);
  };
  if (options.weight_storage) widen_weights(graph);
  finish("import");
  for (const Pass& pass : kPasses) {
    if (options.skipped.contains(std::string(pass.name))) continue;
    pass.run(graph);
    finish(pass.name);
  }
  if (options.rounds_inputs == true && options.weight_storage != DType::Float32 &&
      options.weight_storage != DType::Int4) {
    quantize_panels(graph, panels_worth_quantizing(graph));
    finish("quantize-products");
  }
  if (options.weight_storage && options.weight_storage != DType::Float32) {
    compress_weights(graph, *options.weight_storage);
    finish("compress-weights");
  }
  if (options.rounds_inputs == true) allow_rounding(graph);
  if (options.rounds_inputs == false) forbid_rounding(graph);
}

}  // namespace webkiln
