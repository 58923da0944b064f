#include "codegen/webgpu/decoding_kernel.h"

#include <algorithm>

#include "codegen/attention_parts.h"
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

Dim decodes(const Graph& graph, const Attention& attention) {
  const std::int64_t depth = attention.depth.constant();
  return depth > 0 && depth <= 4 * kThreads ? is_decoding(graph, attention, kMostQueries) : 0;
}

/// Writes the node's output, or else `parts`.
Launch decoding_launch(const Graph& graph, const Node& node, const Expr& query, std::optional<Value> parts) {
  const Attention& attention = *node.as<Attention>();
  const Dim count = parts ? graph[*parts].shape[2] : 1;
  const Dim groups = attention.batches * attention.queries * count;
  const Dim depth_quads = ceil_div(attention.depth, 4);
  const auto value_quads = static_cast<int>(ceil_div(attention.value_depth, 4).constant());
  Shader shader(graph, parts.value_or(node.outputs[0]),
                {.stores_quads = parts || attention_stores_quads(attention), .reads_ahead = true});
  declare_attention_readers(shader, node, query, depth_quads);
  declare_seen_keys(shader, attention);
  shader.declare(
      fill_template("templates/webgpu/attention_one_slices.wgsl",
                    {{"depth_quads", to_string(depth_quads)}, {"last_quad", std::to_string(value_quads - 1)}}));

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
       {"declare", each_quad("var sum@quad@ = vec4f();")},
       {"score", unrolled("i", 4, "let scores@i@ = score_four(batch, query, first_key, @i@ * 64 + y * 4, high);")},
       {"shrink", each_quad("sum@quad@ *= shrink;")},
       {"add_values", unrolled("i", 4, add_values)},
       {"write", write}});
  return shader.finish(KernelKind::Attention, body, kThreads, groups, cost_of(graph, node));
}

/// Whether the attention's shader could compute `map`, which makes its queries.
bool can_take_in(const Target& target, const Graph& graph, const Node& node, const Node& map) {
  const Attention& attention = *node.as<Attention>();
  const Value queries = node.inputs[0];
  const auto is_read = [&](const Expr* expr) { return sources_of(*expr).contains(queries); };
  return has_attention_kernel(attention) && decodes(graph, attention) != 0 &&
         !contains(map.as<Map>()->body, Op::Reduce) && std::ranges::count(node.inputs, queries) == 1 &&
         std::ranges::none_of(exprs_of(node), is_read) && !target.refusal(graph, node) && !target.refusal(graph, map) &&
         input_bindings(graph, node) + input_bindings(graph, map) - 1 <= kMostKernelInputs;
}

}  // namespace

std::map<Value, Node> find_query_maps(const Target& target, const Graph& graph) {
  std::vector<const Region*> regions = {&graph.body};
  // State changes in place, so what reads it cannot wait for the attention.
  std::set<Value> may_be_state(graph.body.parameters.begin() + std::ssize(graph.inputs), graph.body.parameters.end());
  for_each_node(graph.body, [&](const Node& node) {
    for (const Region* region : regions_of(node)) regions.push_back(region);
    if (node.as<Append>() != nullptr || node.as<If>() != nullptr)
      may_be_state.insert(node.outputs.begin(), node.outputs.end());
  });
  const std::vector<int> readers = count_readers(graph);

  std::map<Value, Node> found;
  for (const Region* region : regions) {
    std::map<Value, const Node*> maps;
    for (const Node& node : region->nodes) {
      if (node.as<Map>() != nullptr && readers[node.outputs[0].id] == 1 &&
          std::ranges::none_of(values_read(node), [&](Value source) { return may_be_state.contains(source); })) {
        maps.emplace(node.outputs[0], &node);
      }
      const auto map = node.as<Attention>() != nullptr ? maps.find(node.inputs[0]) : maps.end();
      if (map != maps.end() && can_take_in(target, graph, node, *map->second)) found.emplace(map->first, *map->second);
    }
  }
  return found;
}

std::vector<Launch> attention_launches(const Target& target, Graph& graph, const Node& node, const Node* query_map) {
  const Attention& attention = *node.as<Attention>();
  const Dim is_step = decodes(graph, attention);
  std::vector<Launch> launches;
  Expr query = attention_operand(graph, node, 0);
  if (query_map != nullptr) {
    for (Launch& launch : map_launches(graph, *query_map)) add_when(1 - is_step, std::move(launch), launches);
    query = at_indices(query_map->as<Map>()->body, query->operands);
  }
  add_when(1 - is_step, attention_launch(graph, node), launches);
  if (is_step == 0) return launches;

  const Dim is_split = is_step * is_less(kMostUnsplitKeys, attention.keys);
  add_when(is_step - is_split, decoding_launch(graph, node, query, std::nullopt), launches);
  if (is_split == 0) return launches;
  const Value parts = new_parts(graph, attention, kMostQueries, min(ceil_div(attention.keys, kThreads), kMostParts));
  add_when(is_split, decoding_launch(graph, node, query, parts), launches);
  add_join(target, graph, node, parts, is_split, launches);
  return launches;
}

}  // namespace webkiln
