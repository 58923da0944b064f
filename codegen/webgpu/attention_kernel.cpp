#include "codegen/webgpu/attention_kernel.h"

#include <algorithm>
#include <cmath>
#include "codegen/gpu_size.h"
#include "codegen/webgpu/attention_functions.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

// These three are built into templates/webgpu/attention*.wgsl.
constexpr int kAcross = kAttentionAcross;
constexpr int kDown = 8;
constexpr int kStagedQuads = 8;

constexpr std::int64_t kDeepestValue = 512;

/// More queries a thread reuse each key and value more, and make fewer workgroups. The busiest core sets the time.
int thread_queries_for(const Attention& attention) {
  const double queries = estimate(attention.batches * attention.queries);
  if (queries < 2048) return 1;
  if (attention.value_depth.constant() > 128) return 2;
  // Staging the keys and values takes as long as this many queries a thread do.
  constexpr double kStaging = 1.2;
  const auto time = [&](int each) {
    const double groups = estimate(attention.batches) * std::ceil(estimate(attention.queries) / (each * kDown));
    return std::ceil(groups / kLargeGpuCores) * (kStaging + each);
  };
  return std::ranges::min({4, 3, 2}, {}, time);
}

void declare_stages(Shader& shader, const Attention& attention, int tile_queries) {
  const std::string last_query = shader.number(attention.queries - 1);
  const std::string last_key = shader.number(attention.keys - 1);
  const int query_fetches = (tile_queries - 1) / 16 + 1;
  shader.declare(fill_template(
      "templates/webgpu/attention_stages.wgsl",
      {{"tile_queries", std::to_string(tile_queries)},
       {"last_quad", std::to_string(ceil_div(attention.value_depth, 4).constant() - 1)},
       {"fetch_keys",
        unrolled("i", 4, text("wide[@i@] = read_key(batch, min(first_key + @i@ * 16 + row, {}), quad);", last_key)) +
            unrolled(
                "i", query_fetches,
                text("narrow[@i@] = read_query(batch, min(first_query + @i@ * 16 + row, {}), quad);", last_query))},
       {"stash_keys",
        unrolled("i", 4, "staged[(row % 4 * 16 + @i@ * 4 + row / 4) * 9 + thread % 8] = wide[@i@];") +
            unrolled(
                "i", query_fetches,
                "if (@i@ * 16 + row < QUERIES) { staged[NARROW + (@i@ * 16 + row) * 9 + thread % 8] = narrow[@i@]; }")},
       {"fetch_values",
        unrolled("i", 4, text("wide[@i@] = read_value(batch, min(first_key + @i@ * 8 + row, {}), quad);", last_key))},
       {"stash_values", unrolled("i", 4, "staged[@i@ * 128 + thread] = wide[@i@];")}}));
}

/// Adds a block's weighted values to each thread's sums, 16 quads of their width at a time.
std::string add_values(int thread_queries, int thread_quads) {
  std::string lines;
  for (int quad = 0; quad < thread_quads; ++quad) {
    lines += fill_template(
        "templates/webgpu/attention_values.wgsl",
        {{"first_quad", std::to_string(quad * kAcross)},
         {"stash_weights", unrolled("query", thread_queries, "staged[own@query@ + x % 8] = weights@query@;")},
         {"fetch_next", quad + 1 < thread_quads
                            ? text("fetch_values(thread, batch, first_key, {});", (quad + 1) * kAcross)
                            : "fetch_keys(thread, batch, first_query, first_key + 64, 0);"},
         {"multiply",
          unrolled("query", thread_queries,
                   text("sum@query@_{0} = add_product(sum@query@_{0}, staged[own@query@ + k], block);", quad))}});
  }
  return lines;
}

/// Defines a workgroup's `batch` and `first_query`, and the keys from `low` to `high` that hold all that it sees.
std::string place_tile(Shader& shader, const Attention& attention) {
  if (!attention.first_key && !attention.end_key) {
    return text(
        "let batch = quotient(group, tiles);\n"
        "let first_query = (group - batch * tiles) * i32(QUERIES);\n"
        "let low = 0;\n"
        "let high = {};",
        shader.number(attention.keys));
  }
  declare_seen_keys(shader, attention);
  return fill_template("templates/webgpu/attention_range.wgsl",
                       {{"batches", shader.number(attention.batches)}, {"keys", shader.number(attention.keys)}});
}

}  // namespace

bool has_attention_kernel(const Attention& attention) { return attention.value_depth.constant() <= kDeepestValue; }

bool attention_stores_quads(const Attention& attention) {
  return has_attention_kernel(attention) && exact_div(attention.value_depth, 4) &&
         exact_div(attention.output.row_stride, 4) && exact_div(attention.output.offset, 4);
}

Launch attention_launch(const Graph& graph, const Node& node) {
  const Attention& attention = *node.as<Attention>();
  const int thread_queries = thread_queries_for(attention);
  const int tile_queries = thread_queries * kDown;
  const auto value_quads = static_cast<int>(ceil_div(attention.value_depth, 4).constant());
  const int thread_quads = (value_quads - 1) / kAcross + 1;
  Shader shader(graph, node.outputs[0], {.stores_quads = attention_stores_quads(attention), .reads_ahead = true});
  declare_attention_readers(shader, node, attention_operand(graph, node, 0),
                            ceil_div(attention.depth, kStagedQuads * 4) * kStagedQuads);
  declare_attention_output(shader, attention);
  declare_stages(shader, attention, tile_queries);

  // Of one thread: its queries, and its quads of the values.
  const auto each_query = [&](const std::string& pattern) { return unrolled("query", thread_queries, pattern); };
  const auto each_quad = [&](const std::string& pattern) { return unrolled("quad", thread_quads, pattern); };
  // Starting from the lowest finite peak keeps a masked block from subtracting infinity from infinity.
  const std::string declare = each_query(
      "let query@query@ = first_query + i32(@query@ * 8 + y);\n"
      "let row@query@ = min(query@query@, queries - 1);\n"
      "let line@query@ = (@query@ * 8 + y) * 16;\n"
      "let own@query@ = NARROW + (@query@ * 8 + y) * 9;\n"
      "var peak@query@ = -0x1.fffffep127f;\n"
      "var total@query@ = 0.0;\n" +
      each_quad("var sum@query@_@quad@ = vec4f();"));
  const std::string weigh = each_query(
      "let old_peak@query@ = peak@query@;\n"
      "for (var i = 0u; i < 16; i++) { peak@query@ = max(peak@query@, partial[line@query@ + i]); }\n"
      "let shrink@query@ = exp(old_peak@query@ - peak@query@);\n"
      "let weights@query@ = exp(scores@query@ - peak@query@);\n"
      "total@query@ = total@query@ * shrink@query@ + dot(weights@query@, vec4f(1));\n" +
      each_quad("sum@query@_@quad@ *= shrink@query@;"));
  const std::string write =
      each_query(text("total@query@ = 0;\n"
                      "for (var i = 0u; i < 16; i++) {{ total@query@ += partial[line@query@ + i]; }}\n"
                      "let scale@query@ = {};\n",
                      attention_scale(shader, attention, "total@query@")) +
                 each_quad(text("if (query@query@ < queries && @quad@ * 16 + x < {}) {{ finish(batch, query@query@, "
                                "@quad@ * 16 + i32(x), sum@query@_@quad@ * scale@query@); }}",
                                value_quads)));
  const std::string body = fill_template(
      "templates/webgpu/attention.wgsl",
      {{"queries", shader.number(attention.queries)},
       {"place", place_tile(shader, attention)},
       {"depth_quads", shader.number(max(ceil_div(attention.depth, 4), 1))},
       {"declare", declare},
       {"clear_scores", each_query("var scores@query@ = vec4f();")},
       {"multiply_keys", each_query("scores@query@ += staged[own@query@ + k] * block;")},
       {"score", each_query("scores@query@ = score(batch, row@query@, first_key / 4 + i32(x), scores@query@);\n"
                            "partial[line@query@ + x] = largest(scores@query@);")},
       {"weigh", weigh},
       {"add_values", add_values(thread_queries, thread_quads)},
       {"share_totals", each_query("partial[line@query@ + x] = total@query@;")},
       {"write", write}});
  return shader.finish(KernelKind::Attention, body, kAcross * kDown,
                       attention.batches * ceil_div(attention.queries, tile_queries), cost_of(graph, node));
}

}  // namespace webkiln
