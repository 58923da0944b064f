#include "passes/pipeline.h"

#include <algorithm>
#include <array>

#include "passes/assign_axis_order.h"
#include "passes/compress_weights.h"
#include "passes/decompose_softmax.h"
#include "passes/drop_idle_guards.h"
#include "passes/find_codes.h"
#include "passes/fold_batch_norm.h"
#include "passes/fold_constants.h"
#include "passes/fuse_epilogues.h"
#include "passes/fuse_maps.h"
#include "passes/merge_duplicates.h"
#include "passes/merge_projections.h"
#include "passes/pack_weights.h"
#include "passes/recognize_attention.h"
#include "passes/remove_dead_code.h"
#include "passes/select_templates.h"
#include "passes/widen_convolutions.h"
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
    Pass{"find-codes", find_codes},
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
  if (options.weight_storage && options.weight_storage != DType::Float32) {
    compress_weights(graph, *options.weight_storage);
    finish("compress-weights");
  }
}

}  // namespace webkiln
