#include "passes/weights/pack_weights.h"

#include <algorithm>
#include <cmath>

#include "passes/analysis.h"
#include "passes/weights/panels.h"
#include "passes/weights/quantized_form.h"
#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/encoding.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// For each table that has been packed, its element at its own axes, as a read of the panels.
using Repacked = std::map<Value, Expr>;

/// The longest run of k, aligned to its length, over which `expr` stays the same.
std::int64_t block_along_depth(const Expr& expr, std::int64_t depth) {
  if (!free_axes(expr).contains(kRowAxis)) return depth;
  constexpr int kWithinBlock = kColumnAxis + 1;
  for (std::int64_t block = 512; block > 1; block /= 2) {
    const Dim k = Dim::axis(kRowAxis, ceil_div(depth, block)) * block + Dim::axis(kWithinBlock, block);
    if (block < depth && !free_axes(with_axis(expr, kRowAxis, k)).contains(kWithinBlock)) return block;
  }
  return 1;
}

class Packer {
 public:
  Packer(Graph& graph, Gemm& gemm, Repacked& repacked)
      : graph_(graph),
        gemm_(gemm),
        repacked_(repacked),
        depth_(gemm.depth.constant()),
        at_(axes_of({gemm.batches, gemm.depth, gemm.columns})) {}

  void pack() {
    const Expr weights = gemm_.weights;
    const std::int64_t count = depth_ * gemm_.columns.constant() * panel_batches(gemm_, weights);
    const bool is_narrow = is_compressed(graph_, weights, count);
    if (const auto bytes =
            gemm_.input_is_quantized && !is_narrow ? encode_whole_numbers(weights, count) : std::nullopt) {
      set_encoding(graph_, gemm_, *bytes);
    } else if (!is_narrow) {
      gemm_.packed = pack_table(weights, DType::Float32, 1);
      gemm_.weights = load_panels(graph_, *gemm_.packed, at_);
    } else if (const auto encoding = encode(weights)) {
      set_encoding(graph_, gemm_, *encoding);
    } else if (any_of(weights,
                      [&](const Expr& x) { return x.op() == Op::Load && bit_width(graph_[x->source].dtype) < 32; })) {
      gemm_.weights = pack_decoding(weights);
    }
  }

 private:
  /// If `original` reads each element of a table once, by rows or by columns, notes that `packed` now gives them.
  void note_table(const Expr& original, const Expr& packed, std::int64_t block) {
    if (original.op() != Op::Load || free_axes(original).contains(kBatchAxis)) return;
    const Shape& shape = graph_[original->source].shape;
    const Dim length = ceil_div(gemm_.depth, block);
    if (element_count(shape) != length * gemm_.columns) return;
    const Expr offset = graph_.offset_of(original);
    const Dim step = floor_div(at_[1], block);
    const Dim own = flatten(axes_of(shape), shape);
    const auto note = [&](const Dim& position, const Dim& column) {
      repacked_.emplace(original->source, cast(original.type(), at_indices(packed, {0, position * block, column})));
    };
    if (same(offset, at_[2] * length + step)) {
      note(mod(own, length), floor_div(own, length));
    } else if (same(offset, step * gemm_.columns + at_[2])) {
      note(floor_div(own, gemm_.columns), mod(own, gemm_.columns));
    }
  }

  Value pack_table(const Expr& element, DType storage, std::int64_t block) {
    const Value panels = pack_panels(graph_, gemm_, element, storage, block);
    note_table(element, load_panels(graph_, panels, at_, block), block);
    return panels;
  }

  /// As narrow as it is stored now.
  Value pack_table(const Expr& element, std::int64_t block) {
    return pack_table(element, stored_type(graph_, element).value_or(element.type()), block);
  }

  Encoding::Term pack_term(const Expr& term, std::int64_t block) {
    if (const auto number = constant_value(term)) return {.number = *number};
    const bool is_widened = term.op() == Op::Cast && is_integer(term.operand(0).type());
    return {.table = pack_table(is_widened ? term.operand(0) : term, block)};
  }

  std::optional<Encoding> encode(const Expr& weights) {
    std::optional<QuantizedForm> form = as_quantized(graph_, weights);
    if (!form) return std::nullopt;
    const std::int64_t block =
        std::min(block_along_depth(form->zero_point, depth_), block_along_depth(form->scale, depth_));
    // Shorter blocks would make the tables a large part of the whole.
    constexpr std::int64_t kShortestBlock = 16;
    if (block < std::min(depth_, kShortestBlock)) return std::nullopt;

    Encoding encoding{.bits = bit_width(form->storage), .block = block};
    if (encoding.bits == 8) {
      encoding.codes = pack_table(form->codes, form->storage, 1);
    } else {
      const int offset = form->storage == DType::Int4 ? kInt4Offset : 0;
      encoding.codes = pack_words(graph_, gemm_, cast(DType::Int32, form->codes) + offset);
      note_table(form->codes, code_at(graph_, encoding, at_) - offset, 1);
      if (offset != 0) form->zero_point = raised(form->zero_point, offset);
    }
    encoding.zero_point = pack_term(form->zero_point, block);
    encoding.scale = pack_term(form->scale, block);
    return encoding;
  }

  /// The codes of a small layer have become floats on import. As bytes again, they meet the input's on integers.
  std::optional<Encoding> encode_whole_numbers(const Expr& weights, std::int64_t count) {
    constexpr std::int64_t kMostWeights = 1 << 14;
    if (count == 0 || count > kMostWeights) return std::nullopt;
    const Tensor all = evaluate_constant(
        graph_, weights, {panel_batches(gemm_, weights), depth_, gemm_.columns.constant()}, DType::Float32);
    const std::span<float> values = all.elements<float>();
    if (!std::ranges::all_of(values, [](float x) { return x == std::floor(x) && std::abs(x) <= 255; }))
      return std::nullopt;
    const auto [low, high] = std::ranges::minmax(values);
    if (high - low > 255) return std::nullopt;
    const double offset = std::clamp<double>(0, high - 127, low + 128);
    return Encoding{.block = depth_,
                    .codes = pack_table(cast(DType::Int8, weights - offset), DType::Int8, 1),
                    .zero_point = {.number = -offset},
                    .scale = {.number = 1}};
  }

  /// A table of 4-bit zero points stays one of small integers.
  [[nodiscard]] Expr raised(const Expr& zero_point, int offset) const {
    const bool is_nibble = zero_point.op() == Op::Cast && stored_type(graph_, zero_point.operand(0)) == DType::Int4;
    return is_nibble ? cast(DType::Float32, zero_point.operand(0) + offset) : zero_point + offset;
  }

  /// Packs each table that the decoding reads. A part that changes only from block to block, such as a scale times a
  /// folded batch norm, becomes one table.
  Expr pack_decoding(const Expr& expr) {
    if (!contains(expr, Op::Load) || !free_axes(expr).contains(kColumnAxis)) return expr;
    const std::int64_t block = block_along_depth(expr, depth_);
    constexpr std::int64_t kShortestFoldedBlock = 32;
    if (stored_type(graph_, expr) || block >= std::min(depth_, kShortestFoldedBlock)) {
      return load_panels(graph_, pack_table(expr, block), at_, block);
    }
    if (expr.op() == Op::Branch) return expr;
    std::vector<Expr> operands;
    for (const Expr& operand : expr->operands) operands.push_back(pack_decoding(operand));
    return with_operands(expr, operands);
  }

  Graph& graph_;
  Gemm& gemm_;
  Repacked& repacked_;
  std::int64_t depth_;
  Index at_;
};

bool can_pack(const Graph& graph, const Gemm& gemm) {
  return !gemm.packed && !gemm.encoding && gemm.depth.is_constant() && gemm.columns.is_constant() &&
         is_constant_expr(graph, gemm.weights) &&
         (gemm.batches.is_constant() || !free_axes(gemm.weights).contains(kBatchAxis));
}

}  // namespace

void pack_weights(Graph& graph) {
  Repacked repacked;
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      auto* gemm = node.as<Gemm>();
      if (gemm != nullptr && can_pack(graph, *gemm)) Packer(graph, *gemm, repacked).pack();
    }
  });
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      auto* map = node.as<Map>();
      if (map == nullptr) continue;
      for (const Value source : values_read(node)) {
        if (const auto table = repacked.find(source); table != repacked.end()) {
          map->body = inline_map(map->body, source, table->second);
        }
      }
    }
  });
}

}  // namespace webkiln
