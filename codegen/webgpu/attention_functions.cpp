#include "codegen/webgpu/attention_functions.h"

#include "codegen/gpu/shader_form.h"
#include "transpiler/ir/attention.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

Shape extents_of(const Attention& attention, std::size_t input) {
  return {attention.batches, input == 0 ? attention.queries : attention.keys,
          input == 2 ? attention.value_depth : attention.depth};
}

}  // namespace

Expr attention_operand(const Graph& graph, const Node& node, std::size_t input) {
  const Attention& attention = *node.as<Attention>();
  const std::array matrices = {attention.query, attention.key, attention.value};
  return graph.load_flat(node.inputs[input], offset_in(matrices.at(input), extents_of(attention, input)));
}

void declare_attention_readers(Shader& shader, const Node& node, const Expr& query, const Dim& depth_quads) {
  const Graph& graph = shader.graph();
  const Attention& attention = *node.as<Attention>();
  const auto declare_reader = [&](const std::string& name, std::size_t input, const Dim& quads) {
    const Shape extents = extents_of(attention, input);
    const Expr element = shader_form(graph, input == 0 ? query : attention_operand(graph, node, input));
    shader.reader(name, replaced(extents, 2, quads), [&](const Index& at, const Dim& lane) {
      const Dim column = at[2] * 4 + lane;
      return select(less(column, extents[2]), at_indices(element, {at[0], at[1], column}), 0.0);
    });
  };
  declare_reader("read_query", 0, depth_quads);
  declare_reader("read_key", 1, depth_quads);
  declare_reader("read_value", 2, ceil_div(attention.value_depth, 4));

  const Expr score = shader_form(graph, score_of_any_key(attention));
  shader.function("score", [&](code::FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", attention.batches);
    const Dim row = f.index_argument("query", attention.queries);
    const Dim quads = ceil_div(attention.keys, kAttentionAcross * 4) * kAttentionAcross;
    const Dim key = f.index_argument("quad", quads) * 4 + f.lane();
    const Expr product = f.local(f.argument("product", kQuad));
    const Expr scored = replace(at_indices(score, {batch, row, key}), accumulator(), product);
    f.return_value(f.vector(select(less(key, attention.keys), scored, lowest(DType::Float32))));
  });
}

void declare_seen_keys(Shader& shader, const Attention& attention) {
  const auto declare = [&](const std::string& name, const Expr& bound) {
    shader.function(name, [&](code::FunctionBuilder& f) {
      const Dim batch = f.index_argument("batch", attention.batches);
      const Dim query = f.index_argument("query", attention.queries);
      f.return_value(f.scalar(at_indices(shader_form(shader.graph(), bound), {batch, query})));
    });
  };
  const SeenKeys seen = seen_keys(attention);
  declare("first_seen", seen.first);
  declare("end_seen", seen.end);
}

void declare_attention_output(Shader& shader, const Attention& attention) {
  shader.function("finish", [&](code::FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", attention.batches);
    const Dim query = f.index_argument("query", attention.queries);
    const Dim quad = f.index_argument("quad", ceil_div(attention.value_depth, 4));
    shader.store_quad(f, f.argument("values", kQuad), matrix_row(attention.output, batch, query), quad,
                      attention.value_depth);
  });
}

std::string attention_scale(Shader& shader, const Attention& attention, const std::string& total) {
  const std::string unweighted = attention.zero_masked_rows
                                     ? "0"
                                     : text("select(from_bits(0x7fc00000), 0, {} == 0)", shader.number(attention.keys));
  return text("select(1 / {0}, {1}, {0} == 0)", total, unweighted);
}

}  // namespace webkiln
