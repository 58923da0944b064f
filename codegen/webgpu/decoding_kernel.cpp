#include "codegen/webgpu/decoding_kernel.h"

#include "codegen/attention_parts.h"
#include "codegen/gpu/shader_form.h"
#include "codegen/webgpu/attention_functions.h"
#include "codegen/webgpu/attention_kernel.h"
#include "codegen/webgpu/map_kernel.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// This is built into templates/webgpu/attention_one*.wgsl. A workgroup takes as many keys at a time.
constexpr int kThreads = 256;
constexpr std::int64_t kMostQueries = 4;
/// Up to this many keys, one workgroup is done sooner than a second dispatch would be.
constexpr std::int64_t kMostUnsplitKeys = 2 * kThreads;
constexpr std::int64_t kMostParts = 32;

/// Declares `new_keys(quad)`, which computes a quad of the rows that are added to the cache. Gives the statements
/// that store them all there, and this workgroup's own in workgroup memory.
std::string take_new_keys(Shader& shader, const Node& node, const Node& map, const Dim& groups) {
  const Graph& graph = shader.graph();
  const Attention& attention = *node.as<Attention>();
  const Shape& shape = graph[map.outputs[0]].shape;
  const Dim quads = floor_div(element_count(shape), 4);
  const Expr body = shader_form(graph, map.as<Map>()->body);
  shader.reader("new_keys", {quads}, [&](const Index& at, const Dim& lane) {
    return at_indices(body, as_exprs(unflatten(at[0] * 4 + lane, shape)));
  });
  shader.function("new_key_start", [&](code::FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", attention.batches);
    f.return_value(
        f.scalar(floor_div(matrix_row(attention.key, batch, f.index_argument("row", attention.queries)), 4)));
  });
  shader.function("store_keys", [&](code::FunctionBuilder& f) {
    const Dim quad = f.index_argument("quad", quads);
    const Destination end = {node.inputs[1], (attention.keys - attention.queries) * attention.key.row_stride};
    shader.store(f, end, quad * 4, f.local(f.argument("values", kQuad)));
  });
  return fill_template("templates/webgpu/attention_new_keys.wgsl",
                       {{"quads", shader.number(quads)}, {"groups", shader.number(groups)}});
}

/// Writes the node's output, or else `parts`.
Launch decoding_launch(const Graph& graph, const Node& node, const DecodingInputs& inputs, std::optional<Value> parts) {
  const Attention& attention = *node.as<Attention>();
  const Dim count = parts ? graph[*parts].shape[2] : 1;
  const Dim groups = attention.batches * attention.queries * count;
  const Dim depth_quads = ceil_div(attention.depth, 4);
  const auto value_quads = static_cast<int>(ceil_div(attention.value_depth, 4).constant());
  Shader shader(graph, parts.value_or(node.outputs[0]),
                {.stores_quads = parts || attention_stores_quads(attention), .reads_ahead = true});
  if (inputs.new_keys) shader.writer().add_output(node.inputs[1]);
  Expr query = attention_operand(graph, node, 0);
  if (inputs.queries) query = at_indices(inputs.queries->as<Map>()->body, query->operands);
  declare_attention_readers(shader, node, query, depth_quads);
  declare_seen_keys(shader, attention);
  shader.declare(fill_template("templates/webgpu/attention_one_slices.wgsl",
                               {{"depth_quads", to_string(depth_quads)},
                                {"new_rows", std::to_string(inputs.new_keys ? kMostQueries : 0)},
                                {"last_quad", std::to_string(value_quads - 1)}}));

  const auto each_quad = [&](const std::string& pattern) {
    return unrolled("quad", (value_quads - 1) / kAttentionAcross + 1, pattern);
  };
  const auto store_sums = [&](const std::string& store) {
    return each_quad(
        text("sum@quad@ = add_slices(thread, sum@quad@ * exp(own_peak - peak));\n"
             "if (y == 0 && @quad@ * 16 + x < {}) {{ {} }}",
             value_quads, store));
  };
  std::string write;
  if (parts) {
    write = text("let place = group * {};\n", value_quads + 1) +
            store_sums("result[place + @quad@ * 16 + x] = sum@quad@;") +
            text("if (thread == 0) {{ result[place + {}] = vec4f(peak, total, 0, 0); }}", value_quads);
  } else {
    declare_attention_output(shader, attention);
    write = text("let scale = {};\n", attention_scale(shader, attention, "total")) +
            store_sums("finish(batch, query, @quad@ * 16 + x, sum@quad@ * scale);");
  }
  const std::string add_values =
      "let weights@i@ = exp(scores@i@ - peak);\n"
      "total += dot(weights@i@, vec4f(1));\n" +
      each_quad(
          "sum@quad@ = add_product(sum@quad@, weights@i@, "
          "read_four(batch, first_key + @i@ * 64 + y * 4, high, @quad@ * 16 + x));");
  const std::string body = fill_template(
      "templates/webgpu/attention_one.wgsl",
      {{"queries", shader.number(attention.queries)},
       {"parts", shader.number(count)},
       {"cached", shader.number(attention.keys - (inputs.new_keys ? attention.queries : 0))},
       {"new_keys", inputs.new_keys ? take_new_keys(shader, node, *inputs.new_keys, groups) : ""},
       {"declare", each_quad("var sum@quad@ = vec4f();")},
       {"score", unrolled("i", 4, "let scores@i@ = score_four(batch, query, first_key, @i@ * 64 + y * 4, high);")},
       {"shrink", each_quad("sum@quad@ *= shrink;")},
       {"add_values", unrolled("i", 4, add_values)},
       {"write", write}});
  return shader.finish(KernelKind::Attention, body, kThreads, groups, cost_of(graph, node));
}

}  // namespace

Dim takes_decoding_kernel(const Graph& graph, const Attention& attention) {
  const std::int64_t depth = attention.depth.constant();
  return depth > 0 && depth <= 4 * kThreads ? is_decoding(graph, attention, kMostQueries) : 0;
}

std::vector<Launch> attention_launches(const Target& target, Graph& graph, const Node& node,
                                       const DecodingInputs& inputs) {
  const Attention& attention = *node.as<Attention>();
  const Dim is_step = takes_decoding_kernel(graph, attention);
  std::vector<Launch> launches;
  if (inputs.queries) {
    for (Launch& launch : map_launches(graph, *inputs.queries)) add_when(1 - is_step, std::move(launch), launches);
  }
  add_when(1 - is_step, attention_launch(graph, node), launches);
  if (is_step == 0) return launches;

  const Dim is_split = is_step * is_less(kMostUnsplitKeys, attention.keys);
  add_when(is_step - is_split, decoding_launch(graph, node, inputs, std::nullopt), launches);
  if (is_split == 0) return launches;
  const Value parts = new_parts(graph, attention, kMostQueries, min(ceil_div(attention.keys, kThreads), kMostParts));
  add_when(is_split, decoding_launch(graph, node, inputs, parts), launches);
  add_join(target, graph, node, parts, is_split, launches);
  return launches;
}

}  // namespace webkiln
