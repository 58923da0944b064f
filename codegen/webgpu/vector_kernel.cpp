#include "codegen/webgpu/vector_kernel.h"

#include <algorithm>

#include "codegen/webgpu/finish_sums.h"
#include "codegen/webgpu/shared_reductions.h"
#include "codegen/webgpu/vector_weights.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using code::FunctionBuilder;

/// A workgroup has `slices` threads for each of `across` panels.
struct Workgroup {
  int across;
  int slices;
  /// The steps that a thread reads for at once.
  int unrolled;

  [[nodiscard]] int threads() const { return across * slices; }
};

/// Few panels need many threads on each, to fill the GPU. With many, fewer threads have fewer sums to add up. The
/// limits were measured on an H200, and are few, so that layers share shaders.
Workgroup workgroup_for(const Gemm& gemm, int products) {
  constexpr int kThreads = 128;
  const double panels = estimate(gemm.batches * gemm.columns) * products / kPanelWidth;
  const int across = panels >= 4096 ? 4 : (panels >= 2048 ? 2 : 1);
  const int slices = kThreads / across;
  // As many steps as the registers hold, if a thread has that many.
  const int most = (step_length(gemm) == 1 ? 8 : 4) / products;
  const bool is_deep = estimate(gemm.depth) >= step_length(gemm) * slices * most;
  return {.across = across, .slices = slices, .unrolled = is_deep ? most : std::max(most / 2, 2)};
}

/// Declares `left(batch, row, step, total0, ...)`, a step of the left operand, given the totals of its reductions.
/// Returns those further arguments.
std::string declare_left(Shader& shader, const Gemm& gemm, const Expr& left) {
  const int length = step_length(gemm);
  std::string parameters;
  std::string arguments;
  shader.function("left_at", [&](FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", gemm.batches);
    const Dim row = f.index_argument("row", gemm.rows);
    const Dim at = f.index_argument("at", length == 1 ? gemm.depth : ceil_div(gemm.depth, length) * 2);
    std::vector<Expr> bodies = {at_indices(left, {batch, row})};
    int count = 0;
    replace_shared_reductions(bodies, kColumnAxis, [&](const Expr& reduce) {
      const std::string name = text("total{}", count++);
      parameters += text(", {}: {}", name, wgsl_type({reduce.type()}));
      arguments += ", " + name;
      return f.local(f.argument(name, {reduce.type()}));
    });
    const Dim k = length == 1 ? at : at * 4 + f.lane();
    const Expr element = zero_past(k, gemm.depth, with_axis(bodies.front(), kColumnAxis, k));
    f.return_value(length == 1 ? f.scalar(element) : f.vector(element));
  });
  const auto call = [&](std::string_view at) { return text("left_at(batch, row, {}{})", at, arguments); };
  shader.declare(text("fn left(batch: i32, row: i32, step: i32{}) -> {} {{ return {}; }}\n", parameters,
                      length == 1 ? "f32" : "mat2x4f",
                      length == 1 ? call("step") : text("mat2x4f({}, {})", call("step * 2"), call("step * 2 + 1"))));
  return arguments;
}

/// The statements in which the workgroup computes those totals.
std::string reduce_left(Shader& shader, const Gemm& gemm, const Expr& left, int threads) {
  return shader.statements([&](FunctionBuilder& f) {
    RowThreads row_threads(shader, f, {.threads = threads, .members = threads});
    const Dim batch = f.index_argument("batch", gemm.batches);
    std::vector<Expr> bodies = {at_indices(left, {batch, f.index_argument("row", gemm.rows)})};
    replace_shared_reductions(bodies, kColumnAxis, [&](const Expr& reduce) { return row_threads.reduce(reduce); });
  });
}

/// Declares `outcome(batch, row, quad, sum)`, which also takes the gate's sum if there is a gate.
void declare_outcome(Shader& shader, const Sums& sums, const std::optional<Node>& gate) {
  shader.function("outcome", [&](FunctionBuilder& f) {
    const Index at = {f.index_argument("batch", sums.batches), f.index_argument("row", sums.rows),
                      f.index_argument("quad", sums.quads())};
    Expr outcome = outcome_of(f, sums, at, f.local(f.argument("sum", kQuad)));
    if (gate) {
      const Expr gated = outcome_of(f, Sums::of(f.graph(), *gate), at, f.local(f.argument("gate", kQuad)));
      outcome = rewrite(outcome, [&](const Expr& expr) { return expr->source == gate->outputs[0] ? gated : expr; });
    }
    f.return_value(f.vector(outcome));
  });
}

}  // namespace

Launch vector_launch(const Graph& graph, const Node& node, const Outlets& outlets, const VectorFusion& fusion) {
  const Gemm& gemm = *node.as<Gemm>();
  const Sums sums = Sums::of(graph, node, outlets);
  const int products = fusion.gate ? 2 : 1;
  const Workgroup workgroup = workgroup_for(gemm, products);
  Shader shader(graph, sums.output, {.stores_quads = sums.is_aligned()});
  declare_put(shader, sums);
  declare_outcome(shader, sums, fusion.gate);
  declare_step_product(shader, "product0", gemm);
  if (fusion.gate) declare_step_product(shader, "product1", *fusion.gate->as<Gemm>());
  const Expr left = fused_left_operand(graph, node, fusion.left);
  const std::string totals = declare_left(shader, gemm, left);
  shader.declare(fill_template("templates/webgpu/vector_meeting.wgsl", {{"across", std::to_string(workgroup.across)},
                                                                        {"slices", std::to_string(workgroup.slices)},
                                                                        {"products", std::to_string(products)}}));

  const auto each_product = [&](std::string_view pattern) { return unrolled("product", products, pattern); };
  const auto take_steps = [&](int count) {
    const std::string read =
        text("let step@i@ = at + @i@ * i32(SLICES);\nlet left@i@ = left(batch, row, step@i@{});\n", totals) +
        each_product("let read@product@_@i@ = read_product@product@(batch, step@i@, panel);");
    return unrolled("i", count, read) +
           unrolled("i", count,
                    each_product("sums@product@ = add_product@product@(sums@product@, read@product@_@i@, left@i@);"));
  };
  const Dim panels = ceil_div(gemm.columns, kPanelWidth);
  const std::string body = fill_template(
      "templates/webgpu/vector.wgsl",
      {{"panels", shader.number(panels)},
       {"steps", shader.number(ceil_div(gemm.depth, step_length(gemm)))},
       {"rows", shader.number(max(gemm.rows, 1))},
       {"quads", shader.number(sums.quads())},
       {"unrolled", std::to_string(workgroup.unrolled)},
       {"reduce", reduce_left(shader, gemm, left, workgroup.threads())},
       {"declare_sums", each_product("var sums@product@ = mat2x4f();")},
       {"several_steps", take_steps(workgroup.unrolled)},
       {"one_step", take_steps(1)},
       {"share_sums",
        each_product(unrolled("i", 2, "meeting[own + (@product@ * ACROSS * 2 + @i@) * SLICES] = sums@product@[@i@];"))},
       {"totals", std::string(", add_up(thread * SLICES, FEW, 1)") +
                      (fusion.gate ? ", add_up((ACROSS * 2 + thread) * SLICES, FEW, 1)" : "")}});
  return shader.finish(KernelKind::Vector, body, workgroup.threads(),
                       gemm.batches * gemm.rows * ceil_div(panels, workgroup.across), cost_of(graph, node) * products);
}

}  // namespace webkiln
