#include "codegen/webgpu/vector_weights.h"

#include "codegen/gpu/shader_form.h"
#include "transpiler/ir/encoding.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// 8-bit codes are read 16 bytes at a time, which are two steps of k.
bool reads_codes(const Gemm& gemm) { return gemm.encoding && (gemm.encoding->bits == 4 || exact_div(gemm.depth, 2)); }

/// Declares `name(batch, step, quad)`, which gives `element` at the step's first k.
void declare_quad_reader(Shader& shader, const std::string& name, const Gemm& gemm, const Expr& element,
                         bool is_whole_panels) {
  const int length = step_length(gemm);
  const Expr read = shader_form(shader.graph(), element);
  shader.reader(name, {gemm.batches, ceil_div(gemm.depth, length), ceil_div(gemm.columns, kPanelWidth) * 2},
                [&](const Index& at, const Dim& lane) {
                  const Dim column = at[2] * 4 + lane;
                  const Expr found = at_indices(read, {at[0], at[1] * length, column});
                  return is_whole_panels ? found : zero_past(column, gemm.columns, found);
                });
}

/// Declares `name(batch, pair, panel)`, which gives the words of two steps of k. Past the depth it repeats the last.
void declare_byte_reader(Shader& shader, const std::string& name, const Gemm& gemm) {
  const Value codes = gemm.encoding->codes;
  const Dim panels = ceil_div(gemm.columns, kPanelWidth);
  const Dim pairs = floor_div(gemm.depth, 2);
  shader.reader(name, {gemm.batches, ceil_div(pairs, 4) * 4, panels}, [&](const Index& at, const Dim& lane) {
    const Dim batch = shader.graph()[codes].shape[0] == 1 ? 0 : at[0];
    return load(codes, DType::UInt32, {((batch * panels + at[2]) * pairs + min(at[1], pairs - 1)) * 4 + lane});
  });
}

}  // namespace

int step_length(const Gemm& gemm) { return reads_codes(gemm) ? kCodesPerWord : 1; }

void declare_step_product(Shader& shader, const std::string& name, const Gemm& gemm) {
  const Graph& graph = shader.graph();
  if (!reads_codes(gemm)) {
    declare_quad_reader(shader, name + "_weights", gemm, gemm.weights, gemm.packed.has_value());
    shader.declare(fill_template("templates/webgpu/step_of_floats.wgsl", {{"product", name}}));
    return;
  }
  const Encoding& encoding = *gemm.encoding;
  const Index at = axes_of({gemm.batches, gemm.depth, ceil_div(gemm.columns, kPanelWidth) * kPanelWidth});
  declare_quad_reader(shader, name + "_zeros", gemm, zero_point_at(graph, encoding, at), true);
  declare_quad_reader(shader, name + "_scales", gemm, scale_at(graph, encoding, at), true);
  if (encoding.bits == 4) {
    declare_quad_reader(shader, name + "_words", gemm, load_panels(graph, encoding.codes, at, kCodesPerWord), true);
    shader.declare(fill_template("templates/webgpu/step_of_nibbles.wgsl", {{"product", name}}));
    return;
  }
  declare_byte_reader(shader, name + "_words", gemm);
  shader.declare(fill_template("templates/webgpu/step_of_bytes.wgsl",
                               {{"product", name}, {"integer", is_unsigned(graph[encoding.codes].dtype) ? "u" : "i"}}));
}

}  // namespace webkiln
