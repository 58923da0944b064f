#include "codegen/webgpu/gemm_kernel.h"

#include <algorithm>
#include <utility>

#include "codegen/gpu/shader_form.h"
#include "codegen/webgpu/depthwise_kernel.h"
#include "codegen/webgpu/finish_sums.h"
#include "codegen/webgpu/fused_left.h"
#include "codegen/webgpu/staging.h"
#include "codegen/webgpu/window.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Declares `locate` and `left` for any Gemm, from its definition.
void declare_any_left(Shader& shader, const Node& node) {
  const Graph& graph = shader.graph();
  const Gemm& gemm = *node.as<Gemm>();
  // A row is located once, which keeps a convolution's divisions out of the loop.
  Shape places = {1, 1, gemm.rows};
  if (gemm.patches) {
    const auto& [height, width] = gemm.patches->output_size;
    places = {floor_div(gemm.rows, height * width), height, width};
  }
  shader.function("locate", [&](code::FunctionBuilder& f) {
    std::vector<code::Formula> place;
    for (const Dim& part : unflatten(f.index_argument("row", gemm.rows), places)) place.push_back(f.scalar(part));
    f.return_value(vector_of(std::move(place)));
  });

  const Dim depth_quads = ceil_div(gemm.depth, 4);
  const Expr left = shader_form(graph, left_operand(graph, gemm, node.inputs[0]));
  shader.reader("left_at", {gemm.batches, places[0], places[1], places[2], depth_quads},
                [&](const Index& at, const Dim& lane) {
                  const Dim k = at[4] * 4 + lane;
                  return zero_past(k, gemm.depth, at_indices(left, {at[0], flatten({at[1], at[2], at[3]}, places), k}));
                });
  shader.declare("fn left(batch: i32, at: vec3i, k: i32) -> vec4f { return left_at(batch, at.x, at.y, at.z, k); }\n");
}

/// Declares how the template reads its operands, which are zero past the depth, and returns what must be done first.
/// `left` is the Depthwise or the Map that it computes as it reads, if there is one.
std::string declare_readers(Shader& shader, const Node& node, const Node* left, const Tile& tile) {
  std::string preparation;
  const Gemm& gemm = *node.as<Gemm>();
  // Up to this depth, the template's division in floats is exact.
  constexpr std::int64_t kDeepestPatch = 1 << 20;
  const bool is_windowed = gemm.patches && bounds(gemm.depth).high <= kDeepestPatch;
  if (left != nullptr && left->as<Map>() != nullptr) {
    preparation = declare_fused_left(shader, node, *left, tile);
  } else if (left != nullptr) {
    declare_depthwise_as_left(shader, *left);
  } else if (const auto channel_quads = is_windowed ? exact_div(gemm.patches->channels, 4) : std::nullopt) {
    const Patches& patches = gemm.patches.value();
    declare_window(shader, node.inputs[0], gemm.input, gemm.batches, patches);
    shader.declare(fill_template(
        "templates/webgpu/patch.wgsl",
        {{"channel_quads", shader.number(*channel_quads)}, {"window_width", shader.number(patches.window.size[1])}}));
  } else {
    declare_any_left(shader, node);
  }
  const Expr weights = shader_form(shader.graph(), gemm.weights);
  shader.reader("right", {gemm.batches, ceil_div(gemm.depth, 4) * 4, ceil_div(gemm.columns, 4)},
                [&](const Index& at, const Dim& lane) {
                  const Dim column = at[2] * 4 + lane;
                  const Expr weight = at_indices(weights, {at[0], at[1], column});
                  return zero_past(at[1], gemm.depth, gemm.packed ? weight : zero_past(column, gemm.columns, weight));
                });
  return preparation;
}

/// A thread has a sum for each of its rows and each of its quads, named `sum@row@_@quad@`.
std::string for_each_sum(const Tile& tile, std::string_view pattern) {
  return unrolled("quad", tile.thread_quads, unrolled("row", tile.thread_rows, pattern));
}

/// Multiplies this thread's slice of a stage. Halves are added up in float16 over one stage at most.
std::string stage_product(const Tile& tile, bool is_half) {
  const std::string block = unrolled("i", 4, "  staged[RIGHT + (k * 4 + @i@) * TILE_QUADS + @quad@ * ACROSS + x],");
  const std::string step =
      "let k = (i * UNROLLED + @step@) * SLICES + slice;\n" +
      unrolled("quad", tile.thread_quads, "let b@quad@ = mat4x4(\n" + block + ");") +
      unrolled("row", tile.thread_rows, "let a@row@ = staged[(@row@ * DOWN + y) * PITCH + k];") +
      for_each_sum(tile, is_half ? "run@row@_@quad@ = add_half_product(run@row@_@quad@, a@row@, b@quad@);"
                                 : "sum@row@_@quad@ = add_product(sum@row@_@quad@, a@row@, b@quad@);");
  std::string loop =
      braced("for (var i = 0u; i < STAGE / SLICES / UNROLLED; i++)", unrolled("step", tile.unrolled, braced("", step)));
  if (!is_half) return loop;
  return for_each_sum(tile, "var run@row@_@quad@ = vec4<half>();") + loop +
         for_each_sum(tile, "sum@row@_@quad@ += vec4f(run@row@_@quad@);");
}

std::string staged_product(const Graph& graph, const Node& node, const Tile& tile, const Staging& staging) {
  const int left_quads = tile.rows() * tile.stage;
  const int right_quads = tile.quads() * tile.stage * 4;
  // Each thread fetches every THREADS-th quad of a stage. If there are too few to go round, some have none.
  const auto for_each_fetch = [&](std::string_view left, std::string_view right) {
    return unrolled("i", (left_quads - 1) / tile.threads() + 1, left) +
           unrolled("i", (right_quads - 1) / tile.threads() + 1, right);
  };
  const auto has_share = [&](int quads) {
    return quads % tile.threads() == 0 ? std::string("true") : text("@i@ * THREADS + thread < {}", quads);
  };
  const std::string locate = for_each_fetch(
      "let row@i@ = (@i@ * THREADS + thread) / STAGE;\n"
      "let place@i@ = locate(min(first_row + i32(row@i@), rows - 1));",
      "let k@i@ = (@i@ * THREADS + thread) / STRIP % (STAGE * 4);\n"
      "let quad@i@ = (@i@ * THREADS + thread) / (STRIP * STAGE * 4) * STRIP + thread % STRIP;");
  // Whatever converts a value waits for it. A float16 that is fetched as one needs no converting.
  const auto type_of = [&](const std::set<Value>& sources) {
    const auto is_half = [&](Value source) { return graph[source].dtype == DType::Float16; };
    return staging.is_half && std::ranges::all_of(sources, is_half) ? "vec4<half>" : "vec4f";
  };
  const std::string fetch = for_each_fetch(
      text("var left@i@ = {1}();\n"
           "if ({0} && at + i32(thread % STAGE) < end) {{ "
           "left@i@ = {1}(left(batch, place@i@, at + i32(thread % STAGE))); }}",
           has_share(left_quads), type_of({node.inputs[0]})),
      text("var right@i@ = {1}();\n"
           "if ({0} && at + i32(k@i@ / 4) < end) {{\n"
           "  right@i@ = {1}(right(batch, at * 4 + i32(k@i@), min(first_quad + i32(quad@i@), quads - 1)));\n}}",
           has_share(right_quads), type_of(sources_of(node.as<Gemm>()->weights))));
  const std::string type = staging.is_half ? "vec4<half>" : "";
  const std::string stash = for_each_fetch(
      text("if ({}) {{ staged[row@i@ * PITCH + thread % STAGE] = {}(left@i@); }}", has_share(left_quads), type),
      text("if ({}) {{ staged[RIGHT + k@i@ * TILE_QUADS + quad@i@] = {}(right@i@); }}", has_share(right_quads), type));
  return fill_template("templates/webgpu/gemm_staged.wgsl", {{"stage", std::to_string(tile.stage)},
                                                             {"unrolled", std::to_string(tile.unrolled)},
                                                             {"pitch", std::to_string(staging.pitch)},
                                                             {"locate", locate},
                                                             {"fetch", fetch},
                                                             {"accumulate", stage_product(tile, staging.is_half)},
                                                             {"stash", stash}});
}

std::string direct_product(const Tile& tile) {
  const auto each_row = [&](std::string_view pattern) { return unrolled("row", tile.thread_rows, pattern); };
  const auto each_quad = [&](std::string_view pattern) { return unrolled("quad", tile.thread_quads, pattern); };
  const auto each_step = [&](std::string_view pattern) { return unrolled("step", tile.unrolled, pattern); };
  const std::string locate = each_row("let place@row@ = locate(min(first_row + i32(@row@ * DOWN + y), rows - 1));") +
                             each_quad("let quad@quad@ = min(first_quad + i32(@quad@ * ACROSS + x), quads - 1);");
  const std::string block = unrolled("i", 4, "  right(batch, k@step@ * 4 + @i@, quad@quad@),");
  const std::string read = "let k@step@ = min(at + @step@ * i32(SLICES), end - 1);\n" +
                           each_quad("let b@step@_@quad@ = mat4x4f(\n" + block + ");") +
                           each_row("let a@step@_@row@ = left(batch, place@row@, k@step@);");
  // Given a branch, compilers move the reads into it, and each then waits for the one before.
  const std::string accumulate = for_each_sum(
      tile,
      "sum@row@_@quad@ = select(sum@row@_@quad@, add_product(sum@row@_@quad@, a@step@_@row@, b@step@_@quad@), "
      "at + @step@ * i32(SLICES) < end);");
  return fill_template("templates/webgpu/gemm_direct.wgsl", {{"unrolled", std::to_string(tile.unrolled)},
                                                             {"locate", locate},
                                                             {"read", each_step(read)},
                                                             {"accumulate", each_step(accumulate)}});
}

/// A thread's sums in one list. Slice `n % slices` finishes number n, and keeps it in place of number `n / slices`.
std::string sum_name(const Tile& tile, int n) { return text("sum{}_{}", n / tile.thread_quads, n % tile.thread_quads); }

std::string add_slices(const Tile& tile, const Staging& staging) {
  const int sums = tile.thread_rows * tile.thread_quads;
  const int at_once = staging.sums / tile.threads();
  std::string lines;
  for (int first = 0; first < sums; first += at_once) {
    if (first > 0) lines += "workgroupBarrier();\n";
    const int end = std::min(first + at_once, sums);
    for (int n = first; n < end; ++n)
      lines += text("{}[{} * THREADS + thread] = {};\n", staging.sums_name(), n - first, sum_name(tile, n));
    lines += "workgroupBarrier();\n";
    for (int kept = first / tile.slices; kept * tile.slices < end; ++kept) {
      const std::string place = text("{} * SLICES + slice - {}", kept, first);
      lines += text("if ({0} < {1}) {{ {2} = add_slices(({0}) * THREADS + thread % GRID); }}\n", place, end - first,
                    sum_name(tile, kept));
    }
  }
  return lines;
}

std::string finish_sums(const Tile& tile) {
  const int sums = tile.thread_rows * tile.thread_quads;
  // The reads for this many outcomes overlap. More would take too many registers.
  constexpr int kAtOnce = 4;
  std::string lines = sums < tile.slices ? text("if (slice >= {}) {{ return; }}\n", sums) : "";
  std::string stores;
  for (int kept = 0; kept * tile.slices < sums; ++kept) {
    if (kept % kAtOnce == 0) lines += std::exchange(stores, "");
    lines += text(
        "let n{0} = {0} * SLICES + slice;\n"
        "let own_row{0} = first_row + i32(n{0} / {1} * DOWN + y);\n"
        "let own_quad{0} = first_quad + i32(n{0} % {1} * ACROSS + x);\n"
        "let outcome{0} = outcome(batch, min(own_row{0}, rows - 1), min(own_quad{0}, quads - 1), {2});\n",
        kept, tile.thread_quads, sum_name(tile, kept));
    stores += text(
        "if (n{0} < {1} && own_row{0} < rows && own_quad{0} < quads) {{\n"
        "  put(batch, part, own_row{0}, own_quad{0}, outcome{0});\n}}\n",
        kept, sums);
  }
  return lines + stores;
}

Launch product_launch(Graph& graph, const Node& node, const Sums& sums, const Tiling& tiling, Precision precision,
                      const Node* left) {
  const Tile& tile = tiling.tile;
  const Gemm& gemm = *node.as<Gemm>();
  Shader shader(graph, sums.output, {.stores_quads = sums.is_aligned()});
  declare_finish(graph, shader, sums);
  const std::string preparation = declare_readers(shader, node, left, tile);
  const Staging staging(tile, precision);
  if (staging.is_half) {
    shader.use_half();
    shader.declare(text("var<workgroup> staged: array<vec4<half>, {}>;\n", staging.operands));
  }
  if (staging.sums > 0)
    shader.declare(text("var<workgroup> {}: array<vec4f, {}>;\n", staging.sums_name(), staging.sums));
  if (tile.slices > 1) {
    shader.declare(
        fill_template("templates/webgpu/add_slices.wgsl", {{"memory", staging.sums_name()},
                                                           {"slices", std::to_string(tile.slices)},
                                                           {"grid", std::to_string(tile.across * tile.down)}}));
  }

  const Dim depth_quads = ceil_div(gemm.depth, 4);
  const std::string body = fill_template(
      "templates/webgpu/gemm.wgsl",
      {{"across", std::to_string(tile.across)},
       {"down", std::to_string(tile.down)},
       {"slices", std::to_string(tile.slices)},
       {"thread_rows", std::to_string(tile.thread_rows)},
       {"thread_quads", std::to_string(tile.thread_quads)},
       {"parts", shader.number(tiling.parts)},
       {"rows", shader.number(max(gemm.rows, 1))},
       {"quads", shader.number(sums.quads())},
       {"depth_quads", shader.number(depth_quads)},
       {"part_quads", shader.number(ceil_div(depth_quads, tiling.parts))},
       {"declare_sums", for_each_sum(tile, "var sum@row@_@quad@ = vec4f();")},
       {"multiply", preparation + (tile.stage > 0 ? staged_product(graph, node, tile, staging) : direct_product(tile))},
       {"add_slices", tile.slices > 1 ? add_slices(tile, staging) : ""},
       {"finish", finish_sums(tile)}});
  const Dim tiles = ceil_div(gemm.rows, tile.rows()) * ceil_div(sums.quads(), tile.quads());
  return shader.finish(gemm.patches ? KernelKind::Conv : KernelKind::Gemm, body, tile.threads(),
                       gemm.batches * tiling.parts * tiles, cost_of(graph, node));
}

/// Finishes `sums`, given those over each part of the depth.
Launch adding_launch(Graph& graph, const Sums& sums, const Sums& partial, int parts) {
  Shader shader(graph, sums.output, {.stores_quads = sums.is_aligned(), .reads_ahead = !partial.is_aligned()});
  declare_finish(graph, shader, sums);
  shader.reader("part_at", {parts, sums.batches, sums.rows, sums.quads()}, [&](const Index& at, const Dim& lane) {
    const Dim offset = at[0] * sums.part_size + partial.row_offset(at[1], at[2]) + at[3] * 4 + lane;
    return load(partial.output, DType::Float32, {offset});
  });
  return shader.finish_by_unit(KernelKind::Add, sums.batches * sums.rows * sums.quads(), sums.part_size * parts, [&] {
    return fill_template(
        "templates/webgpu/add_parts.wgsl",
        {{"rows", shader.number(sums.rows)},
         {"quads", shader.number(sums.quads())},
         {"parts", shader.number(parts)},
         {"read", unrolled("i", 8, "let part@i@ = part_at(min(first + @i@, parts - 1), batch, row, quad);")},
         {"add", unrolled("i", 8, "sum += select(vec4f(), part@i@, first + @i@ < parts);")}});
  });
}

std::vector<Launch> tiled_launches(Graph& graph, const Node& node, const Sums& sums, const Tiling& tiling,
                                   Precision precision, const Node* left) {
  if (tiling.parts == 1) return {product_launch(graph, node, sums, tiling, precision, left)};
  Sums partial = sums;
  partial.place = {output_offset(sums.columns, {sums.batches, sums.rows, sums.columns}), sums.columns};
  partial.outlets.clear();
  partial.bias.reset();
  partial.epilogue = accumulator();
  partial.output = graph.new_value(DType::Float32, {sums.part_size * tiling.parts * tiling.is_chosen});
  return {product_launch(graph, node, partial, tiling, precision, left),
          adding_launch(graph, sums, partial, tiling.parts)};
}

}  // namespace

std::vector<Launch> gemm_launches(Graph& graph, const Node& node, const Outlets& outlets, const TileMenu& menu,
                                  Precision precision, const Node* left) {
  Sums sums = Sums::of(graph, node, outlets);
  if (left != nullptr) {
    const auto sources = values_read(*left);
    sums.input =
        *std::ranges::min_element(sources, {}, [&](Value source) { return graph[source].constant.has_value(); });
    sums.input_bindings = input_bindings(graph, {left, &node});
  }
  std::vector<Launch> all;
  for (const Tiling& tiling : menu.tilings_for(*node.as<Gemm>())) {
    for (Launch& launch : tiled_launches(graph, node, sums, tiling, precision, left)) {
      launch.work = launch.work * tiling.is_chosen;
      launch.cost = launch.cost * tiling.is_chosen;
      launch.gpu = tiling.gpu;
      all.push_back(std::move(launch));
    }
  }
  return all;
}

Launch separable_launch(Graph& graph, const Node& node, const Outlets& outlets, const Separable& separable,
                        Precision precision) {
  Sums sums = Sums::of(graph, node, outlets);
  sums.input = separable.depthwise.inputs[0];
  sums.input_bindings = separable.input_bindings;
  Launch launch = product_launch(graph, node, sums, {separable.tile}, precision, &separable.depthwise);
  launch.code.kind = KernelKind::Separable;
  launch.cost = launch.cost + cost_of(graph, separable.depthwise);
  return launch;
}

}  // namespace webkiln
