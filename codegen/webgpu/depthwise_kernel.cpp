#include "codegen/webgpu/depthwise_kernel.h"

#include "codegen/gpu/shader_form.h"
#include "codegen/webgpu/finish_sums.h"
#include "codegen/webgpu/window.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr std::int64_t kLongestSide = 16;
constexpr std::int64_t kMostTapsAThread = 16;

void declare_readers(Shader& shader, const Node& node, const Sums& sums) {
  const Graph& graph = shader.graph();
  const Patches& patches = node.as<Depthwise>()->patches;
  const auto [height, width] = patches.window.size;
  declare_window(shader, sums.input, sums.place, 1, patches);
  const Index axes = axes_of({height * width, sums.columns});
  const Expr weight = shader_form(graph, graph.load_flat(node.inputs[1], axes[0] * sums.columns + axes[1]));
  shader.reader("weight", {height * width, sums.quads()},
                [&](const Index& at, const Dim& lane) { return at_indices(weight, {at[0], at[1] * 4 + lane}); });
}

/// Adds to `sum` the taps in these many rows of `window`, from row `slice` on.
std::string add_taps(std::int64_t rows, std::int64_t width) {
  const std::string tap = text(
      "let at@y@_@x@ = under_tap(window, slice + @y@, @x@);\n"
      "sum += select(vec4f(), pixel(0, max(at@y@_@x@, 0), quad), at@y@_@x@ >= 0) * weight((slice + @y@) * {} + @x@, "
      "quad);",
      width);
  return unrolled("y", static_cast<int>(rows), unrolled("x", static_cast<int>(width), tap));
}

}  // namespace

void declare_depthwise_as_left(Shader& shader, const Node& node) {
  const Sums sums = Sums::of(shader.graph(), node);
  const auto [height, width] = node.as<Depthwise>()->patches.window.size;
  declare_readers(shader, node, sums);
  const std::string outcome = shader.statements([&](code::FunctionBuilder& f) {
    const Index at = {0, 0, f.index_argument("quad", sums.quads())};
    f.return_value(f.vector(outcome_of(f, sums, at, f.local(f.argument("sum", kQuad)))));
  });
  shader.declare(
      fill_template("templates/webgpu/depthwise_left.wgsl", {{"taps", add_taps(height, width)}, {"outcome", outcome}}));
}

bool has_depthwise_kernel(const Depthwise& depthwise) {
  const auto [height, width] = depthwise.patches.window.size;
  return exact_div(depthwise.patches.channels, 4) && std::max(height, width) <= kLongestSide;
}

Launch depthwise_launch(Graph& graph, const Node& node, const Outlets& outlets) {
  const Patches& patches = node.as<Depthwise>()->patches;
  const auto [height, width] = patches.window.size;
  const Sums sums = Sums::of(graph, node, outlets);

  Shader shader(graph, sums.output, {.stores_quads = true});
  declare_finish(graph, shader, sums);
  declare_readers(shader, node, sums);

  const auto slices = static_cast<int>(height * width <= kMostTapsAThread ? 1 : height);
  const int units_a_group = slices == 1 ? 64 : (slices <= 8 ? 32 : 16);
  std::string meet;
  if (slices > 1) {
    shader.declare(text("var<workgroup> rows: array<vec4f, {}>;\n", slices * units_a_group));
    shader.declare(fill_template(
        "templates/webgpu/add_slices.wgsl",
        {{"memory", "rows"}, {"slices", std::to_string(slices)}, {"grid", std::to_string(units_a_group)}}));
    meet = "rows[thread] = sum;\nworkgroupBarrier();\nif (slice == 0) { sum = add_slices(thread); }";
  }
  const Dim units = sums.rows * sums.quads();
  const std::string body =
      fill_template("templates/webgpu/depthwise.wgsl", {{"units_a_group", std::to_string(units_a_group)},
                                                        {"slices", std::to_string(slices)},
                                                        {"last_unit", shader.number(units - 1)},
                                                        {"quads", shader.number(sums.quads())},
                                                        {"taps", add_taps(height / slices, width)},
                                                        {"meet", meet}});
  return shader.finish(KernelKind::Depthwise, body, units_a_group * slices, ceil_div(units, units_a_group),
                       cost_of(graph, node));
}

}  // namespace webkiln
